"""The emulator as a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import emulator, ptx
from gpulab.runtime import toolkit
from gpulab.runtime.backend import Launch, Record
from gpulab.runtime.compiler import Program
from gpulab.runtime.emulated_array import EmulatedArray


class Emulator:
    name = "emulator"
    architecture = "sm_75"

    def __init__(self) -> None:
        self.description = f"the PTX emulator, modelling a {emulator.MODEL.name}"
        self.multiprocessors = emulator.MODEL.multiprocessors
        self.max_shared_bytes = emulator.MODEL.max_shared_bytes
        self.bus_id: str | None = None
        self.versions: dict[str, str] = {}
        self.machine = emulator.Machine()

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any], zeroed: bool) -> EmulatedArray:
        return EmulatedArray.allocate(self.machine, shape, dtype, zeroed)

    def adopt(self, array: object) -> EmulatedArray | None:
        return array if isinstance(array, EmulatedArray) else None

    def mirror(self, memory: NDArray[np.uint8], label: str) -> "_Mapping":
        return _Mapping(self.machine.map(memory, label=label))

    def resize_heap(self, size: int) -> None:
        self.machine.resize_heap(size)

    def seek_malloc(self, granule: int) -> int:
        """Have `malloc` look for room from this granule on, and return where it would have."""
        heap = self.machine.launcher.heap.record
        before, heap.rover = int(heap.rover), granule
        return before

    def load(self, program: Program, module: ptx.Module, options: Sequence[str]) -> "_Module":
        loaded = self.machine.load(module, toolkit.is_library_file, program.files)
        return _Module(self, loaded, uses_malloc="malloc" in module.functions)


@dataclass(frozen=True)
class _Mapping:
    """The kernel works on the host's memory itself, so there is nothing to copy."""

    buffer: Any

    @property
    def address(self) -> int:
        return int(self.buffer.address)

    def copy_back(self) -> None:
        pass

    def release(self) -> None:
        self.buffer.free()


@dataclass(frozen=True)
class _Module:
    device: Emulator
    loaded: Any
    uses_malloc: bool

    def launch(self, launch: Launch) -> Record:
        if self.uses_malloc:  # the limits may have been set while the GPU was in use
            self.device.resize_heap(launch.limits.malloc_heap)
        settings = emulator.Settings(
            seed=launch.seed, stack=launch.limits.stack, **vars(launch.observation)
        )
        report = self.loaded.launch(
            launch.symbol,
            launch.grid,
            launch.block,
            launch.arguments,
            launch.shared_bytes,
            settings,
        )
        return Record(report.totals, report.lines, report.steps, report.accesses)

    def variable(self, symbol: str) -> EmulatedArray:
        buffer = self.loaded.variable(symbol)
        return EmulatedArray(self.device.machine, buffer, buffer.bytes)
