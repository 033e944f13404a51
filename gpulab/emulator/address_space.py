"""Device memory: which host memory each allocation id stands for."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator.model import MODEL
from gpulab.emulator.state import (
    ALLOCATION_IDS,
    FIRST_ALLOCATION_ID,
    GARBAGE,
    OFFSET_BITS,
    Allocation,
)
from gpulab.errors import OutOfMemoryError

# Half of the host's memory at most: running out of that would end the Python process.
MEMORY_LIMIT = min(
    MODEL.memory_bytes, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
)

_IDS = range(FIRST_ALLOCATION_ID, ALLOCATION_IDS)
# Arrays lie so far apart that no 32-bit index into one reaches the next. Coprime with len(_IDS).
_ID_SPACING = 67


@dataclass
class Region:
    """What is known of an allocation, also after it was freed."""

    label: str
    begin: int
    size: int
    is_writable: bool
    memory: NDArray[np.uint8] | None
    owned_bytes: int

    @property
    def ids(self) -> range:
        return range(self.begin >> OFFSET_BITS, (self.begin + self.size >> OFFSET_BITS) + 1)

    def holds(self, address: int) -> bool:
        return self.begin <= address < self.begin + self.size


class Buffer:
    """An allocation. It is freed with this object, if not before."""

    def __init__(self, space: "AddressSpace", region: Region, memory: NDArray[np.uint8]) -> None:
        self.address, self.bytes = region.begin, memory
        self.free = weakref.finalize(self, space.release, region)


class AddressSpace:
    def __init__(self) -> None:
        self._table = Allocation.table(ALLOCATION_IDS)
        self.allocations = Allocation(self._table.ctypes.data)
        self._regions: dict[int, Region] = {}
        self._turn = 0
        self._owned_bytes = 0
        self._lock = threading.Lock()
        self._released: deque[Region] = deque()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nothing is allocated or freed meanwhile, so kernels can run."""
        with self._lock:
            self._free_released()
            yield

    def allocate(
        self, size: int, zeroed: bool, label: str = "an array", is_writable: bool = True
    ) -> Buffer:
        with self.locked():
            left = MEMORY_LIMIT - self._owned_bytes
            if size > left:
                raise OutOfMemoryError(
                    f"{size:,} bytes were asked for, and the emulator has {left:,} left "
                    f"of its {MEMORY_LIMIT:,}"
                )
            try:
                words = np.zeros(-(-size // 4), np.uint32)
            except MemoryError:
                raise OutOfMemoryError(f"this machine has no room for {size:,} bytes") from None
            if not zeroed:
                words.fill(GARBAGE)
            buffer = self._enter(words.view(np.uint8)[:size], label, is_writable, owned_bytes=size)
            for id in self._regions[buffer.address >> OFFSET_BITS].ids:
                self.allocations[id].starts_as_garbage = not zeroed
                self.allocations[id].is_constant = not is_writable
            return buffer

    def map(self, memory: NDArray[np.uint8], label: str) -> Buffer:
        """Let kernels work on the host's own memory."""
        with self.locked():
            return self._enter(memory, label, memory.flags.writeable, owned_bytes=0)

    def _enter(
        self, memory: NDArray[np.uint8], label: str, is_writable: bool, owned_bytes: int
    ) -> Buffer:
        size = memory.size
        begin = self._unused_ids((size >> OFFSET_BITS) + 1) << OFFSET_BITS
        region = Region(label, begin, size, is_writable, memory, owned_bytes)
        for id in region.ids:
            self._regions[id] = region
            self._table[id, :4] = begin, size, size * is_writable, memory.ctypes.data - begin
        self._owned_bytes += owned_bytes
        return Buffer(self, region, memory)

    def _unused_ids(self, count: int) -> int:
        """Ids go round in turn, so that a dangling pointer stays invalid as long as it can."""
        for step in range(len(_IDS)):
            first = _IDS[(self._turn + step) * _ID_SPACING % len(_IDS)]
            holders = [self._regions.get(id) for id in range(first, first + count)]
            is_free = all(holder is None or holder.memory is None for holder in holders)
            if is_free and first + count <= ALLOCATION_IDS:
                self._turn += step + 1
                return first
        raise OutOfMemoryError(f"the emulator holds at most {len(_IDS):,} arrays at a time")

    def release(self, region: Region) -> None:
        """The garbage collector calls this at any time, so it must not wait for the lock."""
        self._released.append(region)
        if self._lock.acquire(blocking=False):
            try:
                self._free_released()
            finally:
                self._lock.release()

    def _free_released(self) -> None:
        while self._released:
            region = self._released.popleft()
            self._table[region.ids.start : region.ids.stop] = 0
            self._owned_bytes -= region.owned_bytes
            region.memory = None

    def region_at(self, address: int) -> Region | None:
        return self._regions.get(address >> OFFSET_BITS)

    def nearest(self, address: int) -> Region | None:
        """The allocation that an address was most likely derived from."""
        here, id = self.region_at(address), address >> OFFSET_BITS
        if here and address <= here.begin + here.size:
            return here
        # An index of -1 lands just below an array, or far above it if it was unsigned.
        steps = (0, 1, *range(-1, -17, -1), *range(2, 9))
        nearby = [region for step in steps if (region := self._regions.get(id + step))]
        return min(nearby, key=lambda r: (r.memory is None, abs(address - r.begin)), default=None)
