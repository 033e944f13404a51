"""What shuffles save and what they cost: sectors, instructions, registers and time."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from gpulab import runtime, shuffle
from gpulab.errors import KernelError
from gpulab.experiments import measuring, progress, published
from gpulab.experiments.declaration import Claim, Experiment, LeftOut
from gpulab.experiments.parameters import Choice, Number
from gpulab.experiments.shuffle.loads import DISTANCE
from gpulab.runtime import RawKernel
from gpulab.shuffle import benchmarks
from gpulab.shuffle.benchmarks import Problem, Size
from gpulab.shuffle.synthesis import VARIANTS

_BLOCKS = ("512", "128", "32", "33", "48x2", "16x16", "8x8x4")
_WIDTH = 512
_PUBLISHED_SIZES = {"uxx1": (512, 512, 1024), "whispering": (8192, 16384, 1)}
_REGISTERS_FOR = "sm_75"  # the nearest to the paper's Volta that CUDA 13 assembles for


def measure(
    seed: int, benchmark: str, block: str, max_distance: int, rows: int, published_size: bool
) -> pd.DataFrame:
    shape = tuple(map(int, block.split("x")))
    table: list[dict[str, Any]] = []
    for name in progress.track(benchmarks.STENCILS if benchmark == "all" else [benchmark]):
        side = math.isqrt(rows)
        counted = (_WIDTH, rows, 1) if benchmarks.is_flat(name) else (_WIDTH, side, side)
        sizes = {"emulator": counted, "cuda": _published_size(name) if published_size else counted}
        table += _compare(name, sizes, shape, max_distance, seed)
    return pd.DataFrame(table).astype({"gpu_ms": "Float64"})


def _published_size(name: str) -> Size:
    usual = (32768, 32768, 1) if benchmarks.is_flat(name) else (512, 1024, 1024)
    return _PUBLISHED_SIZES.get(name, usual)


def _compare(
    name: str, sizes: dict[str, Size], block: tuple[int, ...], max_distance: int, seed: int
) -> Iterator[dict[str, Any]]:
    original = benchmarks.kernel(name)
    problems: dict[str, Problem] = {}  # by device
    expected: dict[str, Any] = {}

    def is_right(kernel: RawKernel) -> bool:
        """The original runs first on each device, and its outputs are the measure of the rest."""
        device = runtime.device().name
        if device not in problems:
            problems[device] = benchmarks.problem(name, sizes[device], seed)
        outputs = problems[device].solve(kernel, block)
        return benchmarks.identical(outputs, expected.setdefault(device, outputs))

    def check(variant: str, right: bool) -> None:
        if not right and variant in ("original", "full"):
            raise KernelError(f"the {variant} variant of {name} changed the result")

    for variant in progress.track(("original", *VARIANTS)):
        kernel = original
        if variant != "original":
            kernel = shuffle.optimize(original, max_distance=max_distance, variant=variant).kernel
        work = functools.partial(is_right, kernel)
        right, cost = measuring.cost(work, functools.partial(check, variant), seed)
        (usage,) = runtime.assemble(kernel.module.ptx, _REGISTERS_FOR).usage.values()
        row = {"benchmark": name, "variant": variant, "right_result": right}
        yield row | {"registers": usage.registers, **cost}


def _by_variant(table: pd.DataFrame, column: str) -> pd.DataFrame | None:
    """A row per stencil, if the run has all twelve as the paper ran them."""
    rows = table[(table["block"] == "512") & (table["max_distance"] == DISTANCE.default)]
    values = rows.pivot(index="benchmark", columns="variant", values=column).dropna()
    return values.astype(float) if len(values) == len(benchmarks.STENCILS) else None


def _extra_registers(table: pd.DataFrame) -> float | None:
    registers = _by_variant(table, "registers")
    return None if registers is None else (registers["full"] - registers["original"]).mean()


def _speedups(
    variant: str, summarise: Callable[["pd.Series[float]"], float]
) -> Callable[[pd.DataFrame], float | None]:
    def read(table: pd.DataFrame) -> float | None:
        times = _by_variant(table[table["published_size"]], "gpu_ms")
        return None if times is None else summarise(times["original"] / times[variant])

    return read


def _claims() -> Iterator[Claim | LeftOut]:
    def on_volta(name: str, column: str) -> float:
        return published.value("shuffle", name, column, gpu="Volta")

    def timed(statement: str, source: str, figure: float, tolerance: float, read: Any) -> Claim:
        note = "Published for a V100. Ours is for the GPU in use, at the scale `paper`."
        return Claim(statement, source, figure, tolerance, read, needs_gpu=True, note=note)

    slides, logs = "Slides 22 and 23", "The authors' logs"
    yield Claim(
        "Registers that shuffles add to a stencil, on average",
        logs,
        on_volta("variants", "extra_registers"),
        2,
        _extra_registers,
        note="Published for Volta; 2.7 to 4.2 on older GPUs. Ours is for Turing, and our shuffles "
        "of one distance share their test for the fallback.",
    )
    for statement, column, tolerance, summarise in (
        ("Stencils that become faster, of 12", "faster", 2, lambda s: (s > 1).sum()),
        ("Best change in speed, %", "best_percent", 10, lambda s: 100 * (s.max() - 1)),
        ("Mean change in speed, %", "mean_percent", 10, lambda s: 100 * (s.mean() - 1)),
    ):
        read = _speedups("full", summarise)
        yield timed(statement, slides, on_volta("gpus", column), tolerance, read)
    for variant in ("no_load", "no_corner"):
        read = _speedups(variant, pd.Series.mean)
        yield timed(f"Mean speedup of {variant}", logs, on_volta("variants", variant), 0.1, read)
    for name in benchmarks.STENCILS:
        figure = published.value("shuffle", "speedups", "Volta", benchmark=name)
        read = _speedups("full", operator.itemgetter(name))
        yield timed(f"{name}: speedup", logs, figure, 0.15, read)
    yield LeftOut(
        "Speedups on Kepler, Maxwell and Pascal", slides, "CUDA 13 no longer supports those GPUs."
    )
    yield LeftOut(
        "Latencies of a shuffle, of shared memory and of an L1 hit",
        "Slide 8",
        "They describe the hardware, not the method.",
    )
    yield LeftOut(
        "Slow L1 and texture reads explain the gains on Maxwell and Pascal",
        "Slides 26 to 29",
        "It takes the profiler's counters on those GPUs.",
    )


EXPERIMENT = Experiment(
    "shuffle-costs",
    "Sectors, instructions, registers and time of a stencil, with and without shuffles",
    (
        Choice("benchmark", "Stencil", "jacobi", (*benchmarks.STENCILS, "all")),
        Choice("block", "Block", "512", _BLOCKS),
        DISTANCE,
        Number("rows", f"Rows of {_WIDTH} points", 64, 25, 2**16, stops=(64, 256, 1024)),
        Choice("published_size", "Time the paper's size", False, (False, True)),
    ),
    measure,
    scales={
        "laptop": {"benchmark": "all", "rows": 1024},
        "paper": {"benchmark": "all", "rows": 1024, "published_size": True},
    },
    claims=tuple(_claims()),
    paper="shuffle",
)
