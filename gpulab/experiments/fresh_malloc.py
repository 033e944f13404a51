"""Where `malloc` puts a block depends on all earlier requests, and the counters depend on that."""

import gc

from gpulab import runtime
from gpulab.dispatch import program
from gpulab.heap import device_malloc
from gpulab.runtime import devices
from gpulab.runtime.emulated import Emulator


def start_afresh() -> None:
    """Let the emulator place objects as a new process would, unless some are still in use."""
    gc.collect()
    with runtime.use("emulator"):
        program.release_abandoned()
        device_malloc.release_abandoned("emulator")
        if isinstance(emulator := devices.backend(), Emulator):
            emulator.rewind_malloc()
