"""Which device is in use, its seed and its limits."""

import functools
import os
import threading
from dataclasses import dataclass, field, replace

from gpulab.errors import ArgumentError, UnsupportedError
from gpulab.runtime import cuda
from gpulab.runtime.backend import Backend, Limits, whole_number

NAMES = ("cuda", "emulator")
_MAX_STACK = 512 << 10  # CUDA's limit on a thread's local memory


@dataclass(frozen=True)
class Device:
    """`name` is "cuda" or "emulator". `seed` picks the emulator's interleaving of warps."""

    name: str
    seed: int
    description: str
    multiprocessors: int
    reason: str = field(compare=False)


# The main thread chooses for every thread that has made no choice of its own.
_main_choice: Device | None = None
_thread = threading.local()
_limits = Limits()
_opening = threading.Lock()


@functools.cache
def _try_to_open(name: str) -> Backend | str:
    """The device, or why it cannot be used."""
    if name == "emulator":
        from gpulab.runtime.emulated import Emulator

        return Emulator()
    try:
        return cuda.open_gpu()
    except UnsupportedError as error:
        return str(error)


def _find(name: str) -> Backend | str:
    with _opening:  # a device must be opened once, whatever the number of threads
        return _try_to_open(name)


def backend(name: str | None = None) -> Backend:
    found = _find(name or device().name)
    if isinstance(found, str):
        raise UnsupportedError(f"the GPU cannot be used: {found}")
    return found


def available_devices() -> list[str]:
    return [name for name in NAMES if name == "emulator" or not isinstance(_find(name), str)]


@functools.cache
def _default() -> Device:
    if name := os.environ.get("GPULAB_DEVICE"):
        return _choose(name, 0, "GPULAB_DEVICE")
    gpu = _find("cuda")
    if isinstance(gpu, str):
        return _describe(backend("emulator"), 0, gpu)
    return _describe(gpu, 0, "a trial launch worked")


def _choose(name: str, seed: int, chooser: str) -> Device:
    if name not in NAMES:
        raise ArgumentError(f'{chooser} takes "cuda" or "emulator", not {name!r}')
    return _describe(backend(name), seed, f"{chooser} chose it")


def _describe(device: Backend, seed: int, reason: str) -> Device:
    return Device(device.name, seed, device.description, device.multiprocessors, reason)


def _current_choice() -> Device | None:
    own: Device | None = getattr(_thread, "choice", None)
    return own or _main_choice


def _swap_choice(choice: Device | None) -> Device | None:
    global _main_choice
    if threading.current_thread() is threading.main_thread():
        before, _main_choice = _main_choice, choice
    else:
        before, _thread.choice = getattr(_thread, "choice", None), choice
    return before


def device() -> Device:
    """The device in use: the GPU if a trial launch works, else the emulator.

    The environment variable GPULAB_DEVICE overrides that, and `use` overrides both.
    """
    return _current_choice() or _default()


@dataclass(frozen=True, repr=False)
class _Switch:
    chosen: Device
    before: Device | None

    def __enter__(self) -> Device:
        return self.chosen

    def __exit__(self, *exception: object) -> None:
        _swap_choice(self.before)

    def __repr__(self) -> str:
        return f"Using {self.chosen.description}, seed {self.chosen.seed}"


def use(name: str | None = None, seed: int | None = None) -> _Switch:
    """Switch device, seed or both at once. As a `with` block, switch back at its end."""
    if seed is None:
        current = _current_choice()
        seed = current.seed if current else 0
    seed = whole_number(seed, "seed", 0, 2**63 - 1)
    chosen = replace(device(), seed=seed) if name is None else _choose(name, seed, "gpulab.use")
    return _Switch(chosen, _swap_choice(chosen))


def limits(*, stack: int | None = None, malloc_heap: int | None = None) -> Limits:
    """Set the bytes of stack per thread or of the malloc heap, and return the limits in force."""
    global _limits
    if stack is None and malloc_heap is None:
        return _limits
    wanted = _limits
    if stack is not None:
        wanted = replace(wanted, stack=whole_number(stack, "stack", 0, _MAX_STACK))
    if malloc_heap is not None:
        wanted = replace(wanted, malloc_heap=whole_number(malloc_heap, "malloc_heap", 0, 1 << 40))
        backend().resize_heap(wanted.malloc_heap)  # a refusal belongs here, not at some launch
    _limits = wanted
    return _limits
