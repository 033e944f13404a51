"""Tells threads that wait for ever from threads that merely take long."""

import time
import zlib

from gpulab.emulator.lowering import Program
from gpulab.emulator.records import Bytes
from gpulab.emulator.state import LANES, Launch, Warp

PATIENCE_SECONDS = 5.0
_LOOK_SECONDS = 0.5


def resident_warps(launch: Launch) -> list[Warp]:
    warps = (launch.warps[index] for index in range(launch.resident_blocks * launch.block_warps))
    return [warp for warp in warps if warp.live]


class SpinWatch:
    """Stuck: every warp that can run has run on and on, and no memory or register has changed."""

    def __init__(self, launch: Launch, program: Program) -> None:
        self._launch, self._program = launch, program
        self._last_look = self._last_change = time.monotonic()
        self._seen: object = None
        self._turns: list[int] = []

    def is_stuck(self) -> bool:
        now, launch = time.monotonic(), self._launch
        if now - self._last_look < _LOOK_SECONDS or self._program.reads_clock:
            return False
        self._last_look = now
        warps = resident_warps(launch)
        turns = [warp.turns for warp in warps]
        seen = (launch.changes, launch.blocks_finished, [self._digest(warp) for warp in warps])
        if seen != self._seen:
            self._seen, self._turns, self._last_change = seen, turns, now
            return False
        all_ran = all(
            not warp.active or warp.turns > before + 100
            for warp, before in zip(warps, self._turns, strict=True)
        )
        return all_ran and now - self._last_change >= PATIENCE_SECONDS

    def _digest(self, warp: Warp) -> tuple[int, int, int]:
        registers = Bytes(warp.registers).view(self._program.lasting_register_bytes)
        stacks = Bytes(warp.local).view(LANES * self._launch.local_stride).reshape(LANES, -1)
        in_use = stacks[:, : warp.stack_top.view(LANES).max()].tobytes()
        return warp.live, zlib.crc32(registers.data), zlib.crc32(in_use)
