"""Where `malloc` puts a block depends on all earlier requests, and the counters depend on that."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpulab import runtime
from gpulab.dispatch import program
from gpulab.heap import device_malloc
from gpulab.runtime import devices
from gpulab.runtime.emulated import Emulator

# Granules of 16 bytes: the middle of the least heap that the systems ask for. The user's own
# objects lie at its start.
_START = (128 << 20) // 16


@contextmanager
def placement() -> Iterator[None]:
    """In the block, the emulator's `malloc` gives out the same addresses whatever ran before."""
    with runtime.use("emulator"):
        program.release_abandoned()
        device_malloc.release_abandoned("emulator")
        emulator = devices.backend()
    assert isinstance(emulator, Emulator)
    before = emulator.seek_malloc(_START)
    try:
        yield
    finally:
        emulator.seek_malloc(before)
