"""How many loads of each benchmark become shuffles, beside the paper's table."""

import functools
from collections.abc import Iterator

import pandas as pd

from gpulab import runtime, shuffle
from gpulab.errors import KernelError
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment, LeftOut
from gpulab.experiments.parameters import Number
from gpulab.shuffle import benchmarks
from gpulab.shuffle.detection import MAX_DISTANCE

DISTANCE = Number(
    "max_distance", "Longest shuffle", MAX_DISTANCE, 0, MAX_DISTANCE, stops=(1, 2, 3, 4, 31)
)

_PUBLISHED = published.table("shuffle", "loads").set_index("benchmark")
_SOURCE = "Slide 38"
_CHECKED_SIZE, _CHECKED_BLOCK = (45, 6, 5), (24, 2)  # warps that span rows and end early

_TWICE = "The paper's kernel seems to load one value twice; with __restrict__ ours does not."
_UNROLLED = "The count depends on how far the compiler unrolls the loop."
_NOTES = {
    ("whispering", "shuffles"): _TWICE,
    ("whispering", "loads"): _TWICE,
    ("matmul", "loads"): _UNROLLED,
    ("matvec", "loads"): _UNROLLED,
    ("sincos", "loads"): "With NVRTC 13.0, sine and cosine each add a load from a table of 2/π.",
}


def measure(seed: int, max_distance: int) -> pd.DataFrame:
    rows = [_row(name, max_distance, seed) for name in progress.track(benchmarks.NAMES)]
    theirs = _PUBLISHED.drop(columns="seconds").add_prefix("published_")
    return pd.DataFrame(rows).join(theirs, on="benchmark")


def _row(name: str, max_distance: int, seed: int) -> dict[str, object]:
    original = benchmarks.kernel(name)
    result = shuffle.optimize(original, max_distance=max_distance)
    if result.kernel is not original:
        with runtime.use(seed=seed):
            problem = benchmarks.problem(name, _CHECKED_SIZE, seed)
            outputs = [problem.solve(k, _CHECKED_BLOCK) for k in (original, result.kernel)]
        if not benchmarks.identical(*outputs):
            raise KernelError(f"shuffles changed the result of {name}")
    loads = result.loads[result.loads["instruction"].str.contains("global")]
    distances = loads["delta"].astype(float).abs()
    counts = {"shuffles": int(loads["shuffled"].sum()), "loads": len(loads)}
    return {"benchmark": name, **counts, "mean_distance": distances.mean()}


def _unlimited(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["max_distance"] == MAX_DISTANCE].set_index("benchmark")


def _count(name: str, column: str, table: pd.DataFrame) -> float | None:
    return _unlimited(table)[column].get(name)


def _equal_distances(table: pd.DataFrame) -> float | None:
    rows = _unlimited(table)
    gaps = (rows["mean_distance"] - rows["published_mean_distance"]).abs()
    return float((gaps < 0.01).sum()) if len(rows) else None


def _claims() -> Iterator[Claim | LeftOut]:
    for column, words in (("shuffles", "loads that become shuffles"), ("loads", "global loads")):
        for name in benchmarks.NAMES:
            figure = published.value("shuffle", "loads", column, benchmark=name)
            read, note = functools.partial(_count, name, column), _NOTES.get((name, column), "")
            yield Claim(f"{name}: {words}", _SOURCE, figure, 0, read, note=note)
    yield Claim(
        "Stencils whose shuffles have the published mean distance",
        _SOURCE,
        len(benchmarks.STENCILS),
        0,
        _equal_distances,
        note="The first load of a row feeds the others, and the compiler picks which comes first.",
    )
    yield LeftOut(
        "Seconds to analyse all 16 kernels",
        _SOURCE,
        "It depends on the machine; docs/shuffle.md has our figure.",
        published=round(float(_PUBLISHED["seconds"].sum()), 1),
    )
    yield LeftOut(
        "Three stencils from CUDA applications: hypterm, rhs4th3fort and derivative",
        "The paper",
        "Their results are in neither the talk nor the logs.",
    )


EXPERIMENT = Experiment(
    "shuffle-loads",
    "How many loads of the 16 benchmarks become shuffles",
    (DISTANCE,),
    measure,
    claims=tuple(_claims()),
    paper="shuffle",
)
