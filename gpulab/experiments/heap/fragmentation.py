"""Figure 9: the fragmentation that compaction leaves, by the fragmentation that it finds."""

import functools
from typing import Any

import pandas as pd

from gpulab import runtime
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment
from gpulab.experiments.heap import common, synthetic

_PUBLISHED = published.table("heap", "figure-9")


def measure(seed: int, blocks: int, keep: int) -> pd.DataFrame:
    """At the published points, and at 0.1 and 0.6 to complete the curves."""
    points = {*zip(_PUBLISHED["factor"], _PUBLISHED["deleted"], strict=True)}
    points |= {(factor, deleted) for factor, _ in points for deleted in (0.1, 0.6)}
    table = []
    with runtime.use(seed=seed):
        for factor, deleted in progress.track(sorted(points)):
            benchmark = synthetic.Benchmark(blocks, deleted, seed)
            passes = len(benchmark.heap.compact(synthetic.Left, factor, keep))
            benchmark.check()
            point = {"factor": factor, "deleted": deleted, "passes": passes}
            table.append(point | benchmark.fragmentation() | {"bound": 1 / (factor + 1)})
    return pd.DataFrame(table)


def _largest_miss(factor: int, table: pd.DataFrame) -> Any:
    ours = common.rows(synthetic.comparable(table), factor=factor)
    both = ours.merge(_PUBLISHED, on=["factor", "deleted"])
    return (both["plotted_fragmentation_x"] - both["plotted_fragmentation_y"]).abs().max()


def _nearest_to_bound(table: pd.DataFrame) -> Any:
    ours = synthetic.comparable(table)
    return (ours["fragmentation"] / ours["bound"]).max()


EXPERIMENT = Experiment(
    "compaction-fragmentation",
    "Figure 9: final against initial fragmentation, as defined and as plotted",
    (synthetic.BLOCKS, common.KEEP),
    measure,
    synthetic.SCALES,
    (
        *(
            Claim(
                f"Largest distance from the 8 points of the curve for n = {factor}",
                "Figure 9",
                0,
                0.02,
                functools.partial(_largest_miss, factor),
                "at most",
                note="The plot shows 2 × unused slots / slots of both classes.",
            )
            for factor in range(1, 6)
        ),
        Claim(
            "Largest ratio of the fragmentation, as defined, to its bound 1/(n+1)",
            "Figure 9",
            1,
            0,
            _nearest_to_bound,
            "at most",
        ),
    ),
    paper="heap",
)
