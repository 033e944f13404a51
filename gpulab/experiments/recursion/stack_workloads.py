"""The same stacks under recursions of other shapes than a window query."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gpulab import recursion
from gpulab.experiments import progress
from gpulab.experiments.declaration import Experiment
from gpulab.experiments.parameters import Choice, Number
from gpulab.experiments.recursion import strategies, windows
from gpulab.recursion import datasets

_Workload = tuple[Callable[..., Any], Callable[[Any], bool]]  # how to run it, and its check

_CHECKED = 32  # tasks
_NEIGHBOURS = 4
_SOFTENING = 0.01
_QUEENS_SOLUTIONS = (1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2_680, 14_200, 73_712, 365_596)


def _nearest(tasks: int, seed: int) -> _Workload:
    scene = windows.scene("airports", 0, 8, seed)
    points = scene.windows(0, tasks, "sorted", seed)[:, :2]
    sample = slice(None, None, -(-tasks // _CHECKED))
    airports = scene.items[:, :2].astype(np.float64)
    expected = [np.sort(np.hypot(*(airports - point).T))[:_NEIGHBOURS] for point in points[sample]]
    run = functools.partial(scene.tree.nearest, points, _NEIGHBOURS)
    return run, lambda found: np.allclose(found[0][sample], expected, rtol=1e-6, atol=0)


def _barnes_hut(tasks: int, seed: int) -> _Workload:
    bodies = datasets.clustered(tasks, seed).to_numpy(np.float32)
    sample = slice(None, None, -(-tasks // _CHECKED))
    gaps = bodies.astype(np.float64) - bodies[sample, None]
    pulls = gaps / ((gaps**2).sum(axis=2, keepdims=True) + _SOFTENING**2) ** 1.5
    # Pulls cancel, so the method's error is bounded by their sizes, not by the size of their sum.
    slack = 0.05 * np.linalg.norm(pulls, axis=2).sum(axis=1, keepdims=True)
    run = functools.partial(recursion.barnes_hut, bodies, np.ones(tasks), softening=_SOFTENING)
    return run, lambda forces: bool((np.abs(forces[sample] - pulls.sum(axis=1)) <= slack).all())


def _queens(n: int) -> _Workload:
    return functools.partial(recursion.n_queens, n), lambda found: found == _QUEENS_SOLUTIONS[n - 1]


def measure(
    seed: int, workload: str, tasks: int, queens: int, placement: str, rivals: bool
) -> pd.DataFrame:
    prepare = {
        "nearest": lambda: _nearest(tasks, seed),
        "barnes-hut": lambda: _barnes_hut(tasks, seed),
        "n-queens": lambda: _queens(queens),
    }
    tables = []
    for name in progress.track(prepare if workload == "all" else [workload]):
        run, is_right = prepare[name]()
        among = strategies.chosen(placement, rivals, skips=name == "barnes-hut")
        tables.append(strategies.compare(run, among, seed, is_right).assign(workload=name))
    return pd.concat(tables)


EXPERIMENT = Experiment(
    "stack-workloads",
    "The stacks under nearest neighbours, Barnes-Hut and N-Queens",
    (
        Choice("workload", "Workload", "nearest", ("nearest", "barnes-hut", "n-queens", "all")),
        Number("tasks", "Queries or bodies", 256, 1, 2**22, stops=(32, 256, 2_048, 8_192)),
        Number("queens", "Queens", 7, 1, len(_QUEENS_SOLUTIONS), stops=(6, 7, 8, 9, 10)),
        *(strategies.PLACEMENT, strategies.RIVALS),
    ),
    measure,
    scales={
        "laptop": {"workload": "all", "tasks": 4_096, "queens": 10, "rivals": True},
        "paper": {"workload": "all", "tasks": 262_144, "queens": 13, "rivals": True},
    },
    paper="recursion",
)
