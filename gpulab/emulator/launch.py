"""Sets up a launch, and runs it in slices so that Python can print and be interrupted."""

import ctypes
import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator import jit, state
from gpulab.emulator.address_space import AddressSpace
from gpulab.emulator.diagnoses import Diagnostician
from gpulab.emulator.host_calls import HostCalls
from gpulab.emulator.instruments import Instruments
from gpulab.emulator.lowering import Program
from gpulab.emulator.lowering.frames import round_up
from gpulab.emulator.malloc_heap import MallocHeap
from gpulab.emulator.model import MODEL
from gpulab.emulator.report import Report, Reporter
from gpulab.emulator.spinning import SpinWatch
from gpulab.emulator.state import LANES, Block, Clocks, Launch, Multiprocessor, Warp
from gpulab.errors import ArgumentError, OutOfMemoryError

Dim3 = tuple[int, int, int]

MAX_PARAMETER_BYTES = 32764
# Kernels with huge stacks get fewer resident blocks than the modelled GPU would give them.
_MAX_WORKSPACE_BYTES = 2 << 30
_KEPT_WORKSPACE_BYTES = 128 << 20
_SLICE_SECONDS = 0.005
_SLICE_TICKS = range(1 << 10, 1 << 18)


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    stack: int = 1024
    profile: bool = False
    cache_scale: float = 1.0
    sanitize: bool = False
    strict: bool = False
    trace: tuple[int, int] | None = None  # block and warp

    @property
    def is_observed(self) -> bool:
        return self.profile or self.sanitize or self.trace is not None


@functools.cache
def _run_slice() -> Callable[[int, int], int]:
    word = ctypes.c_int64
    return ctypes.CFUNCTYPE(word, word, word)(jit.core_function("scheduler", "run"))


class Launcher:
    def __init__(self, memory: AddressSpace) -> None:
        self._memory = memory
        self.heap = MallocHeap(memory)
        self.parameters = memory.allocate(
            MAX_PARAMETER_BYTES, zeroed=True, label="the kernel's parameters", is_writable=False
        )
        self._workspace: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._launches = 0

    def run(
        self,
        kernel: Reporter,
        grid: Dim3,
        block: Dim3,
        parameters: bytearray,
        shared_bytes: int,
        settings: Settings,
    ) -> Report:
        program = kernel.program
        _check(grid, block, len(parameters), program.static_shared_bytes + shared_bytes)
        if program.uses_heap:
            self.heap.open()
        with self._memory.locked():
            self.parameters.bytes.data[: len(parameters)] = parameters
            launch = self._new_launch(kernel, grid, block, shared_bytes, settings)
            self._make_room(launch)
            instruments = Instruments(launch, program, settings) if settings.is_observed else None
            try:
                self._run_to_the_end(launch, kernel)
                return kernel.report(launch, instruments) if instruments else Report()
            finally:
                if instruments:
                    instruments.close()
                if self._workspace.size > _KEPT_WORKSPACE_BYTES:
                    self._workspace = np.empty(0, np.uint8)

    def _new_launch(
        self, kernel: Reporter, grid: Dim3, block: Dim3, shared_bytes: int, settings: Settings
    ) -> Launch:
        program: Program = kernel.program
        launch = Launch.new()
        launch.entry, launch.routines = program.entry, program.routines
        launch.register_bytes, launch.frame_bytes = program.register_bytes, program.frame_bytes
        launch.barrier_count, launch.routine_count = program.barrier_count, program.routine_count
        launch.functions_begin = kernel.linked.functions_begin
        launch.stack_limit, launch.local_stride, launch.return_stride = program.stacks(
            settings.stack
        )
        for axis in range(3):
            launch.grid[axis], launch.block_shape[axis] = grid[axis], block[axis]
        launch.block_count, launch.block_threads = math.prod(grid), math.prod(block)
        launch.block_warps = -(-math.prod(block) // LANES)
        launch.shared_bytes = program.static_shared_bytes + shared_bytes
        launch.dynamic_shared_bytes = shared_bytes
        launch.allocations, launch.heap = self._memory.allocations, self.heap.record
        launch.resolve = jit.core_function("scheduler", "resolve")
        self._launches += 1
        launch.serial = self._launches
        launch.random = (settings.seed + 1) * 0x9E3779B97F4A7C15 % (1 << 63)
        stacks = LANES * (launch.local_stride + launch.return_stride)
        clocks = Clocks.stride() * settings.sanitize
        launch.warp_stride = round_up(program.register_bytes + stacks + clocks, 64)
        launch.shared_stride = round_up(launch.shared_bytes, 64)
        return launch

    def _make_room(self, launch: Launch) -> None:
        """As many blocks are resident as fit on the modelled GPU."""
        warps = launch.block_warps
        per_multiprocessor = min(
            MODEL.max_blocks,
            MODEL.max_warps // warps,
            MODEL.max_shared_bytes // max(1, launch.shared_bytes),
        )
        block_bytes = launch.shared_stride + warps * launch.warp_stride
        if block_bytes > _MAX_WORKSPACE_BYTES:
            raise OutOfMemoryError(
                f"the stacks and registers of one block need {block_bytes:,} bytes, and the "
                f"emulator allows {_MAX_WORKSPACE_BYTES:,}: lower the stack limit or the block size"
            )
        blocks = min(
            launch.block_count,
            MODEL.multiprocessors * per_multiprocessor,
            _MAX_WORKSPACE_BYTES // block_bytes,
        )
        launch.resident_blocks = blocks
        launch.multiprocessor_count = min(blocks, MODEL.multiprocessors)
        first_block = MODEL.multiprocessors * Multiprocessor.stride()
        first_warp = first_block + blocks * Block.stride()
        storage = round_up(first_warp + blocks * warps * Warp.stride(), 64)
        if self._workspace.size < storage + blocks * block_bytes + 64:
            self._workspace = np.empty(storage + blocks * block_bytes + 64, np.uint8)
        start = round_up(self._workspace.ctypes.data, 64)
        launch.multiprocessors, launch.blocks = Multiprocessor(start), Block(start + first_block)
        launch.warps, launch.storage = Warp(start + first_warp), start + storage

    def _run_to_the_end(self, launch: Launch, kernel: Reporter) -> None:
        run_slice, ticks = _run_slice(), _SLICE_TICKS.start
        diagnostician = Diagnostician(launch, kernel, self._memory)
        host, watch = HostCalls(launch, diagnostician), SpinWatch(launch, kernel.program)
        try:
            while True:
                start = time.perf_counter()
                status = run_slice(launch.address, ticks)
                is_quick = time.perf_counter() - start < _SLICE_SECONDS
                if status == state.FINISHED:
                    return
                if status == state.HOST_CALL:
                    host.serve()
                elif status != state.RUNNING:
                    raise diagnostician.fault()
                elif watch.is_stuck():
                    raise diagnostician.endless_wait()
                elif (wanted := ticks * 2 if is_quick else ticks // 2) in _SLICE_TICKS:
                    ticks = wanted
        except KeyboardInterrupt as interrupt:
            if launch.blocks_started:
                interrupt.add_note(diagnostician.whereabouts())
            raise
        finally:
            host.flush()


def _check(grid: Dim3, block: Dim3, parameter_bytes: int, shared_bytes: int) -> None:
    """The runtime words these better. Here they keep the core within its memory."""
    if (
        min(*grid, *block) < 1
        or math.prod(block) > state.MAX_BLOCK_THREADS
        or math.prod(grid) >> 63
    ):
        raise ArgumentError(f"no GPU launches a grid of {grid} with blocks of {block}")
    if not 0 <= shared_bytes <= MODEL.max_shared_bytes:
        raise ArgumentError(
            f"a block has {MODEL.max_shared_bytes:,} bytes of shared memory, not {shared_bytes:,}"
        )
    if parameter_bytes > MAX_PARAMETER_BYTES:
        raise ArgumentError(f"a kernel's parameters may take {MAX_PARAMETER_BYTES:,} bytes at most")
