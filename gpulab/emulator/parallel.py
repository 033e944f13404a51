"""Shares out independent blocks among the host's cores.

The result is that of running the blocks one after another, whatever the number of cores. Blocks
that never read what others write can differ from that only by writing to the same place, so each
share of the blocks notes where it wrote.
"""

import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator.residency import Workspace
from gpulab.emulator.settings import Dim3
from gpulab.emulator.state import Span

_SHARES_PER_CORE = 4

# Runs some blocks in a workspace, filling a table of spans, for as long as they are wanted.
Runner = Callable[[range, Workspace, NDArray[np.int64], Callable[[], bool]], None]


def core_count() -> int:
    if not hasattr(os, "sched_getaffinity"):  # Windows
        return os.cpu_count() or 1
    return len(os.sched_getaffinity(0))


def _shares(grid: Dim3, wanted: int) -> list[range]:
    """Whole rows of a grid if there are enough, since those write to separate rows of an array."""
    rows = grid[1] * grid[2]
    unit, units = (grid[0], rows) if rows >= wanted else (1, grid[0] * rows)
    bounds = sorted({unit * (units * share // wanted) for share in range(wanted + 1)})
    return list(itertools.starmap(range, itertools.pairwise(bounds)))


def run_on_all_cores(run: Runner, grid: Dim3, op_count: int) -> bool:
    """Whether the result stands. If not, the blocks must run again in order, which does no harm."""
    shares = _shares(grid, _SHARES_PER_CORE * core_count())
    spans = Span.table(len(shares) * op_count).reshape(len(shares), op_count, -1)
    numbers = iter(range(len(shares)))
    # An error ends the later shares only, so that the first faulty block is the one reported.
    errors: dict[int, BaseException] = {}

    # Ctrl-C within `submit` leaves a thread that the pool does not know, so none may work by then.
    all_started = threading.Event()

    def work() -> None:
        all_started.wait()
        workspace = Workspace()
        for number in numbers:

            def is_wanted(number: int = number) -> bool:
                return not errors or number < min(list(errors))

            try:
                run(shares[number], workspace, spans[number], is_wanted)
            except Exception as error:
                errors[number] = error

    # Unlike an interrupted `Thread.join`, the pool still waits for its threads after Ctrl-C.
    with ThreadPoolExecutor(core_count()) as pool:
        try:
            helpers = [pool.submit(work) for _ in range(core_count() - 1)]
            all_started.set()
            work()
            for helper in helpers:
                helper.result()
        except BaseException as interrupt:
            errors[-1] = interrupt
            all_started.set()
    if errors:
        raise errors[min(errors)]
    return not _overlap(spans)


def _overlap(spans: NDArray[np.int64]) -> bool:
    shares, ops = np.nonzero(spans[..., Span.column("end")])
    inverted_begins, ends = spans[shares, ops].T
    reach, owner = 0, -1
    for begin, end, share in sorted(np.stack([~inverted_begins, ends, shares], 1).tolist()):
        if begin < reach and share != owner:
            return True
        if end > reach:
            reach, owner = end, share
    return False
