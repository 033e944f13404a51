"""Carries out launches, one at a time."""

import math
import struct
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator import jit, parallel
from gpulab.emulator.address_space import AddressSpace
from gpulab.emulator.diagnoses import Diagnostician
from gpulab.emulator.instruments import Instruments
from gpulab.emulator.lowering import Program, Variant
from gpulab.emulator.malloc_heap import LABEL as HEAP_LABEL
from gpulab.emulator.malloc_heap import MallocHeap
from gpulab.emulator.report import Report, Reporter
from gpulab.emulator.residency import Workspace, new_launch, occupancy
from gpulab.emulator.settings import MAX_PARAMETER_BYTES, Request
from gpulab.emulator.slices import run_to_the_end
from gpulab.emulator.state import Launch, Span

# Smaller launches are over before other cores could join in.
MIN_PARALLEL_THREADS = 1 << 15

Kernel = Callable[[Variant], Reporter]


class Launcher:
    def __init__(self, memory: AddressSpace) -> None:
        self._memory = memory
        self.heap = MallocHeap(memory)
        self.parameters = memory.allocate(
            MAX_PARAMETER_BYTES, zeroed=True, label="the kernel's parameters", is_writable=False
        )
        self._workspace = Workspace()
        self._launches = 0

    def run(self, kernel: Kernel, request: Request) -> Report:
        is_observed = request.settings.is_observed
        prepared = kernel(Variant.OBSERVED if is_observed else Variant.PLAIN)
        request.check(prepared.program.static_shared_bytes)
        if prepared.program.uses_heap:
            self.heap.open()
        with self._memory.locked():
            self.parameters.bytes.data[: len(request.parameters)] = request.parameters
            self._launches += 1
            try:
                if is_observed or not self._has_independent_blocks(prepared.program, request):
                    return self._run_interleaved(prepared, request)
                self._run_in_order(kernel, request)
                return Report()
            finally:
                self._workspace.tidy()

    def _new_launch(self, program: Program, request: Request) -> Launch:
        launch = new_launch(program, request)
        launch.update(
            allocations=self._memory.allocations.address,
            heap=self.heap.record.address,
            resolve=jit.core_function("scheduler", "resolve"),
            serial=self._launches,
        )
        return launch

    def _run_interleaved(self, kernel: Reporter, request: Request) -> Report:
        launch = self._new_launch(kernel.program, request)
        self._workspace.house(launch, occupancy(launch))
        diagnostician = Diagnostician(launch, kernel, self._memory)
        if not request.settings.is_observed:
            run_to_the_end(launch, diagnostician)
            return Report()
        with Instruments(launch, kernel.program, request.settings) as instruments:
            run_to_the_end(launch, diagnostician)
            return kernel.report(launch, instruments)

    def _has_independent_blocks(self, program: Program, request: Request) -> bool:
        if math.prod(request.grid + request.block) < MIN_PARALLEL_THREADS:
            return False
        words = struct.unpack_from(f"{len(request.parameters) // 8}Q", request.parameters)
        pointers = {
            self.parameters.address + 8 * index: word
            for index, word in enumerate(words)
            if self._memory.region_at(word)
        }
        footprint = program.footprint(frozenset(pointers))
        if footprint is None:
            return False
        read, written = (
            [self._memory.region_at(pointers.get(origin, origin)) for origin in origins]
            for origins in footprint
        )
        arrays = [r.memory for r in read + written if r and r.label != HEAP_LABEL]
        if len(arrays) < len(read + written) or any(array is None for array in arrays):
            return False
        sources, targets = arrays[: len(read)], arrays[len(read) :]
        return not any(np.may_share_memory(a, b) for a in sources for b in targets) and not any(
            a is not b and np.may_share_memory(a, b) for a in targets for b in targets
        )

    def _run_in_order(self, kernel: Kernel, request: Request) -> None:
        def run(
            blocks: range,
            workspace: Workspace,
            spans: NDArray[np.int64] | None = None,
            is_wanted: Callable[[], bool] = lambda: True,
        ) -> None:
            prepared = kernel(Variant.PLAIN if spans is None else Variant.TRACKED)
            launch = self._new_launch(prepared.program, request)
            launch.blocks_started = launch.blocks_finished = blocks.start
            launch.block_count, launch.block_seed = blocks.stop, launch.random | 1
            launch.spans = Span(0 if spans is None else spans.ctypes.data)
            workspace.house(launch, 1)
            run_to_the_end(launch, Diagnostician(launch, prepared, self._memory), is_wanted)

        plain = kernel(Variant.PLAIN)
        if parallel.core_count() > 1 and not plain.has_overlapping_writes:
            op_count = len(kernel(Variant.TRACKED).program.ops)
            jit.core_function("scheduler", "run")  # compiled before any thread needs it
            if parallel.run_on_all_cores(run, request.grid, op_count):
                return
            plain.has_overlapping_writes = True
        run(range(math.prod(request.grid)), self._workspace)
