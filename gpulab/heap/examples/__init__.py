"""The four applications of the papers, written against the heap's public interface alone.

Each has a `heap`, a `step()` and a `state()`, and passes further keywords on to `Heap`. Their
results depend on neither addresses nor schedule, and so on neither layout nor compaction.
"""

from gpulab.heap.examples.collision import Collision
from gpulab.heap.examples.generation import Generation
from gpulab.heap.examples.structure import Structure
from gpulab.heap.examples.wator import WaTor

__all__ = ["Collision", "Generation", "Structure", "WaTor"]
