"""Who should share a traversal stack: a thread, a warp or a block?

A reconstruction of the three granularities of Yang, He, Luo, Sander and Shi (PPoPP 2009). None of
the poster's results were available, so there are no figures to compare with.
"""

from pathlib import Path

import pandas as pd

from gpulab.experiments.declaration import Experiment, LeftOut
from gpulab.experiments.recursion import strategies, windows


def measure(
    seed: int,
    data: str | Path | pd.DataFrame,
    points: int,
    window: float,
    queries: int,
    fanout: int,
    order: str,
    placement: str,
    rivals: bool,
) -> pd.DataFrame:
    scene = windows.scene(data, points, fanout, seed)
    boxes = scene.windows(window, queries, order, seed)
    table = windows.compare(scene, boxes, strategies.chosen(placement, rivals), seed)
    return table.assign(points=len(scene.items))


EXPERIMENT = Experiment(
    "stack-sharing",
    "Window queries on an R-tree, with a stack per thread, per warp and per block",
    (
        *(windows.DATA, windows.POINTS, windows.WINDOW, windows.QUERIES),
        *(windows.FANOUT, windows.ORDER, strategies.PLACEMENT, strategies.RIVALS),
    ),
    measure,
    scales={"laptop": {"queries": 32_768}, "paper": {"queries": 262_144, "points": 1_000_000}},
    claims=(
        LeftOut(
            "Per-thread, per-warp and per-block stacks, compared on tree traversal",
            "The poster's evaluation",
            "Only the poster's opening was available: its data, figures and winner are unknown. "
            "This experiment is a reconstruction of the three granularities.",
        ),
    ),
    paper="recursion",
)
