"""An object heap for device code: a lock-free allocator, switchable layouts and compaction."""

from gpulab.heap.declarations import Array, Object, Ref
from gpulab.heap.heap import Heap

__all__ = ["Array", "Heap", "Object", "Ref"]
