"""The memory behind `malloc` and `new`, set aside when a kernel first needs it."""

import threading

import numpy as np

from gpulab.emulator.address_space import AddressSpace
from gpulab.emulator.records import Bytes
from gpulab.emulator.state import GRANULE, OFFSET_BITS, Heap
from gpulab.errors import ArgumentError

LABEL = "the malloc heap"


class MallocHeap:
    def __init__(self, memory: AddressSpace) -> None:
        self._memory, self._lock = memory, threading.Lock()
        self.size = 8 << 20
        self.record = Heap.new()

    def resize(self, size: int) -> None:
        with self._lock:
            if size != self.size and self.record.begin:
                raise ArgumentError(
                    f"the malloc heap is in use and keeps its {self.size:,} bytes, as on a GPU: "
                    "restart Python and set malloc_heap before the first kernel that allocates"
                )
            self.size = size

    def open(self) -> None:
        with self._lock:
            if self.record.begin:
                return
            self._buffer = buffer = self._memory.allocate(self.size, zeroed=True, label=LABEL)
            self._states = np.zeros(self.size // GRANULE, np.uint8)
            # With no size in the table, every access goes to the core, which knows the blocks.
            first, last = buffer.address >> OFFSET_BITS, buffer.address + self.size >> OFFSET_BITS
            for allocation in (self._memory.allocations[id] for id in range(first, last + 1)):
                allocation.readable_bytes = allocation.writable_bytes = 0
                allocation.starts_as_garbage = True
            heap = self.record
            heap.to_host = buffer.bytes.ctypes.data - buffer.address
            heap.states = Bytes(self._states.ctypes.data)
            heap.granules, heap.smallest_refused = len(self._states), self.size
            heap.begin = buffer.address
