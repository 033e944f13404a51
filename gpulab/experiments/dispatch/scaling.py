"""The microbenchmark by the number of objects and of types per warp: the paper's Figure 12."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpulab import dispatch
from gpulab.experiments import fresh_malloc, measuring, progress, published
from gpulab.experiments.declaration import Claim, Experiment
from gpulab.experiments.dispatch import common
from gpulab.experiments.parameters import Number

_STRATEGIES = ("branch", "cuda", "coal", "type_pointer")
_STEPS = (1, 2, 4, 8, 16, 32)
_POINTS = [("12a", millions, 4) for millions in _STEPS] + [("12b", 16, types) for types in _STEPS]


def measure(seed: int, unit: int, first_region: int, published_size: bool) -> pd.DataFrame:
    """`unit` objects stand for each of the paper's millions."""

    def run(millions: int, types: int, strategy: str) -> NDArray[np.int32]:
        objects = millions * common.on_device(unit, 2**20, published_size)
        return dispatch.microbenchmark(objects, types, strategy, first_region=first_region)

    common.begin(published_size)
    rows = []
    for figure, millions, types in progress.track(_POINTS):
        point = {"figure": figure, "millions": millions, "objects": millions * unit, "types": types}
        for strategy in progress.track(_STRATEGIES):
            work = functools.partial(run, millions, types, strategy)
            check = functools.partial(common.check_microbenchmark, types, strategy)
            with fresh_malloc.placement():
                _, cost = measuring.cost(work, check, seed, kernels="call")
            rows.append(point | {"strategy": strategy} | cost)
    return pd.DataFrame(rows).astype({"gpu_ms": "Float64"})


def _ratio(
    column: str, point: tuple[str, int, int], over: str, under: str, table: pd.DataFrame
) -> float | None:
    if column == "gpu_ms" and not table["published_size"].all():
        return None
    values = table.set_index(["figure", "millions", "types", "strategy"])[column]
    ratio: float = values[(*point, over)] / values[(*point, under)]
    return ratio


def _claims() -> Iterator[Claim]:
    def time(point: tuple[str, int, int], strategy: str) -> float:
        where = dict(zip(("figure", "millions", "types"), point, strict=True))
        return published.value("dispatch", "scaling", "time", strategy=strategy, **where)

    largest = ("12a", 32, 4)
    for point, where in (
        (largest, "32 million objects"),
        (("12b", 16, 1), "1 type per warp"),
        (("12b", 16, 32), "32 types per warp"),
    ):
        for strategy in _STRATEGIES[1:]:
            figure = round(time(point, strategy) / time(point, "branch"), 1)
            if point == largest:
                figure = published.value("dispatch", "slowdowns", "slowdown", strategy=strategy)
            yield Claim(
                f"{strategy}: time over branch's, with {where}",
                f"Figure {point[0]}",
                figure,
                round(0.25 * figure, 2),
                functools.partial(_ratio, "gpu_ms", point, strategy, "branch"),
                needs_gpu=True,
                note=common.TIMED_NOTE,
            )
    for strategy in ("coal", "type_pointer"):
        figure = round(time(largest, strategy) / time(largest, "cuda"), 2)
        yield Claim(
            f"{strategy} costs less than cuda with many objects",
            "Figure 12a",
            figure,
            round(1 - figure, 2),
            functools.partial(_ratio, "dram_bytes", largest, strategy, "cuda"),
            "at most",
            note="Direction only: the paper's ratio is of times, and ours of modelled DRAM bytes.",
        )


EXPERIMENT = Experiment(
    "dispatch-scaling",
    "The microbenchmark against its ideal, by objects and by types per warp",
    (
        Number("unit", "Objects per million", 512, 32, 2**20, stops=(128, 512, 2048)),
        common.FIRST_REGION,
        common.PUBLISHED_SIZE,
    ),
    measure,
    scales={"laptop": {"unit": 2**14}, "paper": {"unit": 2**14, "published_size": True}},
    claims=tuple(_claims()),
    paper="dispatch",
)
