"""What a launch is asked to do."""

import math
from dataclasses import dataclass

from gpulab.emulator.model import MODEL
from gpulab.emulator.state import MAX_BLOCK_THREADS
from gpulab.errors import ArgumentError

Dim3 = tuple[int, int, int]

MAX_PARAMETER_BYTES = 32764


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


@dataclass(frozen=True)
class Request:
    grid: Dim3
    block: Dim3
    parameters: bytes
    dynamic_shared_bytes: int
    settings: Settings

    def check(self, static_shared_bytes: int) -> None:
        """The runtime words these better. Here they keep the core within its memory."""
        grid, block = self.grid, self.block
        if min(*grid, *block) < 1 or math.prod(block) > MAX_BLOCK_THREADS or math.prod(grid) >> 63:
            raise ArgumentError(f"no GPU launches a grid of {grid} with blocks of {block}")
        shared_bytes = static_shared_bytes + self.dynamic_shared_bytes
        if not static_shared_bytes <= shared_bytes <= MODEL.max_shared_bytes:
            raise ArgumentError(
                f"a block may share {MODEL.max_shared_bytes:,} bytes, not {shared_bytes:,}"
            )
        if len(self.parameters) > MAX_PARAMETER_BYTES:
            raise ArgumentError(
                f"a kernel's parameters may take {MAX_PARAMETER_BYTES:,} bytes at most"
            )
