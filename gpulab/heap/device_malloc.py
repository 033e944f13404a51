"""What the "malloc" layout needs from CUDA's own heap, which all of a process shares."""

import contextlib
import weakref

import numpy as np

from gpulab import primitives, runtime
from gpulab.errors import Error
from gpulab.heap.inspection import Inspection
from gpulab.heap.storage import DEVICE_CODE, Storage

_LEAST_LIMIT = 256 << 20  # the limit can be set only once, so leave room for later heaps
_OVERHEAD = 48  # bytes that an object may cost beyond its size: our link, a header and rounding

_abandoned: list[Storage] = []


def prepare(heap: object, storage: Storage) -> None:
    """Raise CUDA's limit if it is too low and can still be changed, and free dead heaps' objects.

    The garbage collector may run in the middle of anything, so it only notes a dead heap.
    """
    classes = storage.schema.concrete.values()
    per_block = max(storage.schema.capacity(cls) * (cls.bytes + _OVERHEAD) for cls in classes)
    wanted = max(_LEAST_LIMIT, storage.block_count * per_block)
    if runtime.limits().malloc_heap < wanted:
        with contextlib.suppress(Error):  # if malloc then runs out, that error names the limit
            runtime.limits(malloc_heap=wanted)
    release_abandoned(storage.device)
    weakref.finalize(heap, _abandoned.append, storage)


def release_abandoned(device: str) -> None:
    for dead in [one for one in _abandoned if one.device == device]:
        _abandoned.remove(dead)
        with contextlib.suppress(Error):  # a kernel may have failed and left it in disorder
            _free_objects(dead)


def _free_objects(storage: Storage) -> None:
    seen = Inspection(storage)
    refs = np.concatenate([seen.refs(cls) for cls in storage.schema.concrete.values()])
    module = runtime.load(DEVICE_CODE / "free_objects.cu")
    primitives.for_each(refs.size, module, "free_objects", refs, refs.size)
