"""A program's memory on the device: its regions, and the records of state.cuh."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpulab import primitives, runtime
from gpulab.dispatch import regions
from gpulab.errors import Error, UnsupportedError

DEVICE_CODE = Path(__file__).parent / "device"
TAG_SHIFT = 49
MOST_TAGS = 2 ** (64 - TAG_SHIFT) - 1

_LEDGER = np.dtype([("created", "u8"), ("reserved", "u8"), ("regions", "u8")])
_REGION = np.dtype([("begin", "u8"), ("capacity", "u8")])
_LEAST_HEAP = 256 << 20  # the limit can be set only once, so leave room for later programs
_BLOCK_OVERHEAD = 96  # a generous guess at what malloc and Concord's tag add to an object


def widen_malloc_heap(size: int) -> None:
    """Raise CUDA's limit if it is lower and can still be changed."""
    if runtime.limits().malloc_heap < (size := max(size, _LEAST_HEAP)):
        with contextlib.suppress(Error):  # if malloc then runs out, that error names the limit
            runtime.limits(malloc_heap=size)


class Storage:
    """With `uses_malloc`, a region's slots hold the addresses of objects, not the objects."""

    def __init__(self, module: runtime.RawModule, first_region: int, uses_malloc: bool) -> None:
        self.device = runtime.device().name
        self.sizes: list[int] = module.get_global("dispatch::type_sizes", np.uint64).get().tolist()
        self.regions: list[regions.Region] = []
        self.reserved = [0] * len(self.sizes)
        self._first_region, self._uses_malloc = first_region, uses_malloc
        self._state = module.get_global("dispatch::state", np.uint64)
        self._chunks: list[runtime.DeviceArray] = []
        self._status = runtime.zeros(2, np.uint64)
        self._publish([0] * len(self.sizes))

    def created(self) -> list[int]:
        """Objects by type. The device also counts the requests that it refused."""
        asked = self._ledgers.get().view(_LEDGER)["created"].tolist()
        return [min(pair) for pair in zip(asked, self.reserved, strict=True)]

    def reserve(self, more: Mapping[int, int]) -> None:
        created = self.created()
        wanted = {number: self.reserved[number] + count for number, count in more.items()}
        if self._uses_malloc:
            totals = dict(enumerate(self.reserved)) | wanted
            self._open([pair for pair in more.items() if pair[1]], [8] * len(self.sizes))
            widen_malloc_heap(sum(n * (self.sizes[t] + _BLOCK_OVERHEAD) for t, n in totals.items()))
        else:
            capacities = [0] * len(self.sizes)
            for region in self.regions:
                capacities[region.type] += region.capacity
            self._open(regions.growth(capacities, wanted, self._first_region), self.sizes)
        for number, count in wanted.items():
            self.reserved[number] = count
        self._publish(created)

    def _open(self, openings: list[tuple[int, int]], sizes: list[int]) -> None:
        if not (placed := regions.lay_out(openings, sizes)):
            return
        chunk = (runtime.zeros if self._uses_malloc else runtime.empty)(placed[-1].end, np.uint8)
        if (chunk.data.ptr + chunk.size) >> TAG_SHIFT:
            raise UnsupportedError(f"this device's addresses need more than {TAG_SHIFT} bits")
        self._chunks.append(chunk)
        self.regions += [replace(one, begin=chunk.data.ptr + one.begin) for one in placed]

    def _publish(self, created: list[int]) -> None:
        by_type = sorted(self.regions, key=lambda region: region.type)
        rows = np.array([(region.begin, region.capacity) for region in by_type], _REGION)
        self._region_table = runtime.asarray(rows.view(np.uint64))
        starts = np.searchsorted([region.type for region in by_type], range(len(self.sizes)))
        ledgers = np.zeros(len(self.sizes), _LEDGER)
        ledgers["created"], ledgers["reserved"] = created, self.reserved
        ledgers["regions"] = self._region_table.data.ptr + starts * _REGION.itemsize
        self._ledgers = runtime.asarray(ledgers.view(np.uint64))
        nodes = regions.segment_tree(self.regions)
        self.tree = runtime.asarray(nodes.view(np.uint64))
        pointers = [array.data.ptr for array in (self._ledgers, self._status, self.tree)]
        self._state.set(np.array([*pointers, len(nodes) // 2], np.uint64))

    def take_fault(self) -> tuple[int, int]:
        """The number of the first `Fault` since the last call, or 0, and its culprit."""
        culprit, fault = self._status.get().tolist()
        if fault:
            self._status.fill(0)
        return fault, culprit

    def release(self) -> None:
        chunks, self._chunks = self._chunks, []
        if not self._uses_malloc:
            return
        with runtime.use(self.device):
            for slots in (chunk.view(np.uint64) for chunk in chunks):
                module = runtime.load(DEVICE_CODE / "free_blocks.cu")
                primitives.for_each(slots.size, module, "free_blocks", slots, slots.size)
