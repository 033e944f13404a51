"""The size of the first region: a shallower tree against unused room. The paper's Figure 10."""

import functools
from collections.abc import Iterator

import pandas as pd

from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment
from gpulab.experiments.dispatch import common

_PUBLISHED_REGIONS = [4096 * 4**step for step in range(6)]


def measure(seed: int, workload: str, objects: int, published_size: bool) -> pd.DataFrame:
    """Our regions shrink with our workloads: `stands_for` is the paper's size."""
    common.begin(published_size)
    rows = []
    for name in progress.track(common.chosen(workload)):
        problem = common.Workload(name, objects, published_size, seed)
        baseline = problem.cost("cuda", lambda: 1)
        for size in progress.track(_PUBLISHED_REGIONS):
            scaled = size * objects // common.PUBLISHED_OBJECTS
            row = problem.cost(
                "coal", functools.partial(common.on_device, scaled, size, published_size)
            )
            speeds = {
                "model_speed": baseline["model_cycles"] / row["model_cycles"],
                "gpu_speed": baseline["gpu_ms"] / row["gpu_ms"],
            }
            rows.append({"first_region": scaled, "stands_for": size} | row | speeds)
    return pd.DataFrame(rows).astype({"gpu_ms": "Float64", "gpu_speed": "Float64"})


def _mean(column: str, sizes: tuple[int, ...], table: pd.DataFrame) -> float | None:
    rows = table[table["stands_for"].isin(sizes)]
    if column == "gpu_speed":
        rows = rows[rows["published_size"]]
    return rows[column].mean() if rows["workload"].nunique() == len(common.WORKLOADS) else None


def _claims() -> Iterator[Claim]:
    for size in (4096, 4194304):
        yield Claim(
            f"coal: speed over cuda's, with a first region of {size:,}",
            "Figure 10a",
            published.value("dispatch", "regions", "speed", first_region=size),
            0.15,
            functools.partial(_mean, "gpu_speed", (size,)),
            needs_gpu=True,
            note=common.TIMED_NOTE,
        )
    # The text's 131,072 is no point of the sweep, so its two neighbours stand in.
    for size, points in ((131072, (65536, 262144)), (4194304, (4194304,))):
        yield Claim(
            f"Fragmentation with a first region of {size:,}",
            "Figure 10b",
            published.value("dispatch", "regions", "fragmentation", first_region=size),
            0.1,
            functools.partial(_mean, "fragmentation", points),
            note="Regions are scaled down with the workloads. Ours counts every unused byte, so a "
            "type with few objects wastes nearly all of its first region.",
        )


EXPERIMENT = Experiment(
    "dispatch-regions",
    "COAL's regions, cost and fragmentation as the first region grows",
    (common.WORKLOAD, common.OBJECTS, common.PUBLISHED_SIZE),
    measure,
    scales={
        "laptop": {"workload": "all", "objects": 2**15},
        "paper": {"workload": "all", "objects": 2**15, "published_size": True},
    },
    claims=tuple(_claims()),
    paper="dispatch",
)
