"""`profile`, `sanitize` and `trace`: `with` blocks that observe the launches inside them."""

import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from gpulab.errors import ArgumentError
from gpulab.runtime.backend import Dim3, Observation, Record, whole_number
from gpulab.runtime.compiler import Program
from gpulab.runtime.recordings import Profile, Trace


@dataclass(frozen=True)
class _Sanitizer:
    strict: bool


_Instrument = TypeVar("_Instrument", Profile, Trace, _Sanitizer)
_active: ContextVar[tuple[Profile | Trace | _Sanitizer, ...]] = ContextVar("active", default=())
_UNOBSERVED = Observation()

# Called before every launch, so that whoever started a long run can stop it by raising.
before_launch: ContextVar[Callable[[], None]] = ContextVar("before_launch", default=lambda: None)


@contextmanager
def _switched_on(instrument: _Instrument) -> Iterator[_Instrument]:
    _active.set((*_active.get(), instrument))
    try:
        yield instrument
    finally:
        _active.set(tuple(other for other in _active.get() if other is not instrument))


def profile(*, cache_scale: float | None = None) -> AbstractContextManager[Profile]:
    """Count what every launch in the block does. An enclosing profile sees them too.

    `cache_scale` shrinks the emulator's modelled caches along with a scaled-down input.
    """
    if cache_scale is not None and not (
        isinstance(cache_scale, numbers.Real) and 0 < cache_scale < math.inf
    ):
        raise ArgumentError(f"cache_scale must be a positive number, not {cache_scale!r}")
    return _switched_on(Profile(cache_scale))


@contextmanager
def sanitize(*, strict: bool = False) -> Iterator[None]:
    """Make races and reads of unwritten memory a KernelError. Emulator only.

    With `strict`, the reader of a hand-over needs a fence too, as PTX's memory model demands.
    """
    with _switched_on(_Sanitizer(strict)):
        yield


def trace(
    *, block: int = 0, warp: int = 0, kernel: str | None = None
) -> AbstractContextManager[Trace]:
    """Record every step of one warp. Emulator only.

    Blocks are numbered with x running fastest. The trace keeps the last launch that has this
    warp, or with `kernel` the last such launch of that kernel.
    """
    block, warp = whole_number(block, "block", 0, 2**63 - 1), whole_number(warp, "warp", 0, 31)
    return _switched_on(Trace(block, warp, kernel))


def sanitizing() -> bool:
    """Whether launches are being sanitized, so that a system can turn on checks of its own."""
    return any(isinstance(instrument, _Sanitizer) for instrument in _active.get())


def observation(kernel: str, grid: Dim3, block: Dim3) -> Observation:
    """What the instruments ask of this launch. Of several settings the innermost holds."""
    before_launch.get()()
    active = _active.get()
    if not active:
        return _UNOBSERVED
    profiles = [one for one in active if isinstance(one, Profile)]
    scales = [one._cache_scale for one in profiles if one._cache_scale]
    sanitizers = [one for one in active if isinstance(one, _Sanitizer)]
    traces = [one for one in active if isinstance(one, Trace) and one._wants(kernel, grid, block)]
    return Observation(
        profile=bool(profiles),
        cache_scale=float(scales[-1]) if scales else 1.0,
        sanitize=bool(sanitizers),
        strict=any(one.strict for one in sanitizers),
        trace=(traces[-1].block, traces[-1].warp) if traces else None,
    )


def deliver(kernel: str, program: Program, asked: Observation, record: Record) -> None:
    for instrument in _active.get():
        if isinstance(instrument, Profile) or (
            isinstance(instrument, Trace) and instrument._was_served(kernel, asked)
        ):
            instrument._add(kernel, program, record)
