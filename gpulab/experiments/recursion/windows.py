"""Window queries on an R-tree: the workload of the experiments on stacks."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gpulab.errors import InputError, KernelError
from gpulab.experiments import measuring, progress
from gpulab.experiments.parameters import Choice, Data, Number
from gpulab.recursion import RTree, coordinates, datasets
from gpulab.recursion.coordinates import Floats
from gpulab.recursion.engine.strategy import Strategy

DATA = Data("data", "Data", "airports", ("airports", "uniform", "clustered"))
DEFAULT_POINTS = 30_000
POINTS = Number(
    "points", "Synthetic points", DEFAULT_POINTS, 1, 2**26, stops=(1_000, 30_000, 100_000)
)
WINDOW = Number("window", "Window, % of map", 1.0, 0, 200, stops=(0.03, 0.1, 0.3, 1.0, 3.0, 10.0))
QUERIES = Number("queries", "Queries", 512, 1, 2**24, stops=(8, 32, 128, 512, 2_048, 8_192))
FANOUT = Number("fanout", "Fan-out", 8, 2, 64, stops=(2, 4, 8, 16, 32))
ORDER = Choice("order", "Query order", "sorted", ("sorted", "shuffled"))

_CHECKED_WINDOWS = 64


@dataclass(frozen=True)
class Scene:
    tree: RTree
    items: Floats  # as boxes, in the order of the tree

    def windows(self, percent: float, count: int, order: str, seed: int) -> Floats:
        """Squares around randomly drawn items; if sorted, in the order of the tree."""
        drawn = np.random.default_rng(seed).integers(len(self.items), size=count)
        return self.windows_around(np.sort(drawn) if order == "sorted" else drawn, percent)

    def windows_around(self, places: ArrayLike, percent: float) -> Floats:
        """Squares around these items, whose sides are a share of the data's longest side."""
        low, high = np.hsplit(self.items.astype(np.float64), 2)
        half = (high.max(axis=0) - low.min(axis=0)).max() * percent / 200
        centres = ((low + high) / 2)[np.asarray(places)]
        return np.hstack([centres - half, centres + half]).astype(np.float32)


def scene(data: str | Path | pd.DataFrame, points: int, fanout: int, seed: int) -> Scene:
    if isinstance(data, str):
        generate = {"uniform": datasets.uniform, "clustered": datasets.clustered}
        data = datasets.airports() if data == "airports" else generate[data](points, seed)
    items = coordinates.boxes(data, "data")
    if not len(items):
        raise InputError("data has no rows")
    return _scene(items.tobytes(), items.shape[1], fanout)


@functools.lru_cache(maxsize=4)  # by content, so that an edited file or DataFrame is seen
def _scene(content: bytes, width: int, fanout: int) -> Scene:
    items = np.frombuffer(content, np.float32).reshape(-1, width)
    tree = RTree(items, fanout)
    return Scene(tree, items[tree.nodes["item"].dropna().to_numpy(np.int64)])


def compare(scene: Scene, windows: Floats, among: list[Strategy], seed: int) -> pd.DataFrame:
    """A row per strategy: the cost of counting the hits of all windows."""
    sample = slice(None, None, -(-len(windows) // _CHECKED_WINDOWS))
    expected = _count_by_scanning(scene.items, windows[sample])
    answers: list[pd.Series[int]] = []

    def check(strategy: Strategy, usage: pd.DataFrame) -> None:
        answers.append(hits := usage["hits"])
        if not (np.array_equal(hits[sample], expected) and hits.equals(answers[0])):
            raise KernelError(f"the {strategy.name} strategy gave a wrong answer")

    rows = []
    for strategy in progress.track(among):
        work = functools.partial(scene.tree._usage, windows, strategy)
        usage, cost = measuring.cost(work, functools.partial(check, strategy), seed)
        row = {"strategy": strategy.name, "hits": usage["hits"].sum()}
        row |= {"nodes_per_query": usage["nodes"].mean(), "stack_depth": usage["peak"].max()}
        rows.append(row | cost)
    return pd.DataFrame(rows).astype({"gpu_ms": "Float64"})


def _count_by_scanning(items: Floats, windows: Floats) -> list[np.intp]:
    """The answer to check against: test every item, with no tree and no stack."""
    low, high = np.vsplit(np.ascontiguousarray(items.T), 2)
    return [
        np.count_nonzero(((low <= top[:, None]) & (bottom[:, None] <= high)).all(axis=0))
        for bottom, top in zip(*np.hsplit(windows, 2), strict=True)
    ]
