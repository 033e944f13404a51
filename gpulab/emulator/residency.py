"""The `Launch` record of a request, and the room for its resident blocks."""

import math

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator.lowering import Program
from gpulab.emulator.lowering.frames import round_up
from gpulab.emulator.model import MODEL
from gpulab.emulator.settings import Request
from gpulab.emulator.state import LANES, Block, Clocks, Launch, Multiprocessor, Warp
from gpulab.errors import OutOfMemoryError

# Kernels with huge stacks get fewer resident blocks than the modelled GPU would give them.
_MAX_BYTES = 2 << 30
_KEPT_BYTES = 128 << 20


def new_launch(program: Program, request: Request) -> Launch:
    grid, block, settings = request.grid, request.block, request.settings
    stacks = program.stacks(settings.stack)
    shared_bytes = program.static_shared_bytes + request.dynamic_shared_bytes
    warp_bytes = program.register_bytes + LANES * (stacks.local_bytes + stacks.return_bytes)
    launch = Launch.new()
    launch.update(
        prologue=program.first_op.address,
        entry=program.entry.address,
        register_bytes=program.register_bytes,
        frame_bytes=program.frame_bytes,
        barrier_count=program.barrier_count,
        functions_begin=program.functions_begin,
        routine_count=program.routine_count,
        routines=program.routines.address,
        grid=grid,
        block_shape=block,
        block_count=math.prod(grid),
        block_threads=math.prod(block),
        block_warps=-(-math.prod(block) // LANES),
        shared_bytes=shared_bytes,
        dynamic_shared_bytes=request.dynamic_shared_bytes,
        stack_limit=stacks.limit,
        local_stride=stacks.local_bytes,
        return_stride=stacks.return_bytes,
        shared_stride=round_up(shared_bytes, 64),
        warp_stride=round_up(warp_bytes + Clocks.stride() * settings.sanitize, 64),
        random=(settings.seed + 1) * 0x9E3779B97F4A7C15 % (1 << 63),
    )
    return launch


def occupancy(launch: Launch) -> int:
    """How many blocks the modelled GPU holds at once."""
    return MODEL.multiprocessors * min(
        MODEL.max_blocks,
        MODEL.max_warps // launch.block_warps,
        MODEL.max_shared_bytes // max(1, launch.shared_bytes),
    )


class Workspace:
    """Registers, stacks and shared memory. It serves one launch after another."""

    def __init__(self) -> None:
        self._memory: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._start = 0

    def house(self, launch: Launch, blocks: int) -> None:
        warps = launch.block_warps
        block_bytes = launch.shared_stride + warps * launch.warp_stride
        if block_bytes > _MAX_BYTES:
            raise OutOfMemoryError(
                f"the stacks and registers of one block need {block_bytes:,} bytes, and the "
                f"emulator allows {_MAX_BYTES:,}: lower the stack limit or the block size"
            )
        blocks = min(blocks, launch.block_count, _MAX_BYTES // block_bytes)
        first_block = MODEL.multiprocessors * Multiprocessor.stride()
        first_warp = first_block + blocks * Block.stride()
        storage = round_up(first_warp + blocks * warps * Warp.stride(), 64)
        if self._memory.size < storage + blocks * block_bytes + 64:
            self._memory = np.empty(storage + blocks * block_bytes + 64, np.uint8)
            self._start = round_up(self._memory.ctypes.data, 64)
        launch.update(
            resident_blocks=blocks,
            multiprocessor_count=min(blocks, MODEL.multiprocessors),
            multiprocessors=self._start,
            blocks=self._start + first_block,
            warps=self._start + first_warp,
            storage=self._start + storage,
        )

    def tidy(self) -> None:
        if self._memory.size > _KEPT_BYTES:
            self._memory = np.empty(0, np.uint8)
