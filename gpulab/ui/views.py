"""The chart of each experiment, and the widget that joins the two."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from gpulab import experiments
from gpulab.experiments import registry, running
from gpulab.ui.explorer import Explorer, progress_in_cell

# experiment: (module of this package, its function from the experiment's table to a chart)
CHARTS: dict[str, tuple[str, str]] = {
    "strides": ("machine", "strides"),
    # Recursion
    "stack-sharing": ("recursion.costs", "sharing"),
    "stack-winners": ("recursion.costs", "winners"),
    "stack-workloads": ("recursion.costs", "workloads"),
    # Heap and compaction
    "heap-layouts": ("heap.costs", "layouts"),
    "heap-allocators": ("heap.costs", "allocators"),
    "compaction-passes": ("heap.figures", "passes"),
    "compaction-fragmentation": ("heap.figures", "fragmentation"),
    "compaction-moves": ("heap.figures", "moves"),
    "compaction-applications": ("heap.runs", "memory"),
    "compaction-costs": ("heap.runs", "costs"),
    # Shuffle
    "shuffle-loads": ("shuffle_charts", "loads"),
    "shuffle-costs": ("shuffle_charts", "costs"),
    # Dispatch
    "dispatch-call": ("dispatch.costs", "call"),
    "dispatch-workloads": ("dispatch.costs", "workloads"),
    "dispatch-regions": ("dispatch.costs", "regions"),
    "dispatch-scaling": ("dispatch.costs", "scaling"),
    # Points-to
    "pointsto-rounds": ("pointsto.charts", "rounds"),
    "pointsto-switches": ("pointsto.charts", "switches"),
    "pointsto-benchmarks": ("pointsto.charts", "benchmarks"),
    # Across the papers
    "layouts": ("layouts", "costs"),
}


def chart(table: pd.DataFrame) -> Any:
    """The Altair chart of a table that `experiments.run` returned."""
    module, function = CHARTS[running.experiment_of(table).name]
    return getattr(importlib.import_module(f"gpulab.ui.{module}"), function)(table)


def run(
    name: str,
    parameters: Mapping[str, object] | None = None,
    *,
    scale: str = "quick",
    seed: int = 0,
) -> pd.DataFrame:
    """`experiments.run` with a progress bar in the cell."""
    with progress_in_cell():
        return experiments.run(name, parameters, scale=scale, seed=seed)


def explore(
    name: str,
    parameters: Mapping[str, object] | None = None,
    *,
    controls: Sequence[str] | None = None,
    draw: Callable[[pd.DataFrame], Any] = chart,
    scale: str = "quick",
    seed: int = 0,
) -> Explorer:
    """An experiment's chart, with a control for each parameter or for those in `controls`."""
    experiment = registry.find(name)
    return Explorer(
        experiment.parameters,
        lambda values: experiments.run(name, values, scale=scale, seed=seed),
        lambda table, _values: draw(table),
        experiment.values({} if parameters is None else parameters, scale),
        controls,
    )
