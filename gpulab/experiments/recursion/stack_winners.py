"""The experiment stack-sharing over a grid of window sizes and query counts."""

import itertools
from pathlib import Path

import pandas as pd

from gpulab.experiments import progress
from gpulab.experiments.declaration import Experiment
from gpulab.experiments.parameters import Number
from gpulab.experiments.recursion import strategies, windows

_FEWEST_QUERIES, _GROWTH = 8, 8


def measure(
    seed: int,
    data: str | Path | pd.DataFrame,
    points: int,
    most_queries: int,
    most_hits: int,
    fanout: int,
    order: str,
    placement: str,
    rivals: bool,
) -> pd.DataFrame:
    """Cells with more than about `most_hits` hits are left out: they take longest to emulate."""
    scene = windows.scene(data, points, fanout, seed)
    among = strategies.chosen(placement, rivals)
    powers = (_FEWEST_QUERIES * _GROWTH**power for power in itertools.count())
    counts = [*itertools.takewhile(lambda count: count < most_queries, powers), most_queries]
    grid = []
    for window in windows.WINDOW.stops:
        hits = scene.tree.count(scene.windows(window, 32, order, seed)).mean()
        grid += [(window, count) for count in counts if count * hits <= most_hits]

    cells = []
    for window, queries in progress.track(grid or [(windows.WINDOW.stops[0], counts[0])]):
        cell = windows.compare(scene, scene.windows(window, queries, order, seed), among, seed)
        slowdown = cell["model_cycles"] / cell["model_cycles"][cell["strategy"] != "auto"].min()
        cells.append(cell.assign(window=window, queries=queries, slowdown=slowdown))
    return pd.concat(cells).assign(points=len(scene.items))


EXPERIMENT = Experiment(
    "stack-winners",
    "Which stack wins where, by window size and number of queries",
    (
        Number("most_queries", "Queries up to", 64, 1, 2**24, stops=(64, 512, 4_096, 32_768)),
        Number("most_hits", "Hits up to", 1_000, 1, 2**40, stops=(10**3, 10**4, 10**5, 10**6)),
        *(windows.DATA, windows.POINTS, windows.FANOUT, windows.ORDER),
        *(strategies.PLACEMENT, strategies.RIVALS),
    ),
    measure,
    scales={
        "laptop": {"most_queries": 32_768, "most_hits": 1_000_000},
        "paper": {"most_queries": 262_144, "most_hits": 100_000_000},
    },
    paper="recursion",
)
