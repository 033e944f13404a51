"""`tune`: fewer loads need not mean less time, so measure, and keep the original unless beaten."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulab import runtime
from gpulab.errors import ArgumentError
from gpulab.runtime import RawKernel
from gpulab.runtime.backend import whole_number
from gpulab.shuffle.optimizer import optimize

if TYPE_CHECKING:
    import pandas as pd

_CANDIDATES: dict[str, dict[str, Any]] = {
    "all shuffles": {},
    "max_distance=2": {"max_distance": 2},
    "max_distance=1": {"max_distance": 1},
    "max_shuffles=8": {"max_shuffles": 8},
    "max_shuffles=2": {"max_shuffles": 2},
}
_WORTHWHILE = 0.98  # of the original's time; a smaller gain may be noise


@dataclass(frozen=True, repr=False, eq=False)
class Tuning:
    """The kernel to use, why, and a row per candidate with its median `gpu_ms`."""

    kernel: RawKernel
    reason: str
    candidates: "pd.DataFrame"

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.candidates.to_string(index=False)}"


def tune(
    kernel: RawKernel,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Any] = (),
    *,
    shared_mem: int = 0,
    repeats: int = 10,
) -> Tuning:
    """Time a launch with no, some and all shuffles. The arrays in `args` are left as they were.

    The emulator cannot tell the time, so there the original is kept.
    """
    import pandas as pd

    if not isinstance(kernel, RawKernel):
        raise ArgumentError(f"tune takes a RawKernel, not a {type(kernel).__name__}")
    whole_number(repeats, "repeats", 1, 10_000)
    kernels, rows, answers, refused = {}, [], [], False
    with _restoring(kernel, args) as restore:
        for name, shuffles, candidate in _candidates(kernel):
            times: list[float | None] = []
            try:
                while len(times) <= repeats and None not in times:  # the first only warms up
                    restore()
                    times.append(_timed(candidate, grid, block, args, shared_mem))
            except ArgumentError:
                if candidate is kernel:
                    raise
                refused = True  # the original took this launch, so only registers can be short
                continue
            answers.append([runtime.asnumpy(array).tobytes() for array in _outputs(kernel, args)])
            kernels[name] = candidate
            median = statistics.median(filter(None, times[1:])) if any(times[1:]) else None
            rows.append((name, shuffles, candidate.num_regs, answers[-1] == answers[0], median))
            del answers[1:]
    columns = ["candidate", "shuffled", "registers", "same_result", "gpu_ms"]
    table = pd.DataFrame(rows, columns=columns).astype({"gpu_ms": "Float64"})
    chosen, reason = _choose(table.set_index("candidate"), refused)
    return Tuning(kernels[chosen], reason, table.assign(chosen=table["candidate"] == chosen))


def _candidates(kernel: RawKernel) -> Iterator[tuple[str, int, RawKernel]]:
    yield "original", 0, kernel
    seen = {kernel.module.ptx}
    for name, limits in _CANDIDATES.items():
        result = optimize(kernel, **limits)
        if result.ptx not in seen:
            seen.add(result.ptx)
            yield name, int(result.loads["shuffled"].sum()), result.kernel


def _timed(
    kernel: RawKernel, grid: Any, block: Any, args: Sequence[Any], shared_mem: int
) -> float | None:
    with runtime.profile() as measured:
        kernel(grid, block, args, shared_mem=shared_mem)
    times = measured.launches["gpu_ms"].dropna()
    return float(times.sum()) if len(times) else None


def _choose(table: "pd.DataFrame", refused: bool) -> tuple[str, str]:
    times = table["gpu_ms"][table["same_result"]]
    if len(table) == 1 and refused:
        return "original", "The original stays: shuffles need too many registers for this block."
    if len(table) == 1:
        return "original", "The original stays: no load can become a shuffle."
    if len(times) == 1:
        return "original", "The original stays: results differ, as with races or float atomics."
    if times.isna().any():
        return "original", "The original stays: only a GPU can tell whether shuffles pay."
    best = str(times.idxmin())
    if times[best] > _WORTHWHILE * times["original"]:
        return "original", "The original stays: shuffles do not pay on this GPU."
    return best, f"{best} is {times['original'] / times[best]:.2f} times as fast as the original."


def _outputs(kernel: RawKernel, args: Sequence[Any]) -> list[Any]:
    return [
        value
        for parameter, value in zip(kernel._parameters, args, strict=False)
        if parameter.takes_arrays and parameter.may_write
        if (isinstance(value, np.ndarray) and value.flags.writeable)
        or runtime.is_device_array(value)
    ]


@contextmanager
def _restoring(kernel: RawKernel, args: Sequence[Any]) -> Iterator[Callable[[], None]]:
    """Arrays are restored in place, since copies would lose which of them overlap."""
    outputs = _outputs(kernel, args if isinstance(args, tuple | list) else ())
    arrays = [a if isinstance(a, np.ndarray) else runtime.asarray(a) for a in outputs]
    saved = [(array, array.copy()) for array in arrays]

    def restore() -> None:
        for array, copy in saved:
            array[...] = copy

    try:
        yield restore
    finally:
        restore()
