"""How far a run has come, and the points at which it can be stopped.

An experiment wraps its loops in `track`. Whoever started it may listen, and stops it by raising.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from gpulab.runtime.instruments import before_launch

_Item = TypeVar("_Item")


class Stopped(BaseException):
    """Raised by a listener. Like an interrupt, it passes through `except Exception`."""


@dataclass
class _Run:
    listen: Callable[[float], None]
    done: float = 0.0  # the share of the run before the current step
    step: float = 1.0  # the share of the current step


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def listening(listen: Callable[[float], None]) -> Iterator[None]:
    """Call `listen` with the share of the work that is done, at every step and kernel launch."""
    token, launch_token = _run.set(_Run(listen)), before_launch.set(checkpoint)
    try:
        yield
    finally:
        _run.reset(token)
        before_launch.reset(launch_token)


def checkpoint() -> None:
    if run := _run.get():
        run.listen(run.done)


def track(items: Iterable[_Item]) -> Iterator[_Item]:
    """The items, each a step of equal share. A loop inside a step divides that step's share."""
    steps = list(items)
    run = _run.get() or _Run(lambda share: None)
    start, share = run.done, run.step
    for number, item in enumerate(steps):
        run.done, run.step = start + share * number / len(steps), share / len(steps)
        run.listen(run.done)
        yield item
    run.listen(start + share)
    run.done, run.step = start, share
