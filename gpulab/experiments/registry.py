"""The list of experiments. A module is imported only when its experiment is asked for."""

import importlib

from gpulab.errors import ArgumentError
from gpulab.experiments.declaration import Experiment

# name: the module of this package whose EXPERIMENT declares it, in the order of the course
MODULES: dict[str, str] = {
    "strides": "strides",
    # Recursion
    "stack-sharing": "recursion.stack_sharing",
    "stack-winners": "recursion.stack_winners",
    "stack-workloads": "recursion.stack_workloads",
    # Heap and compaction
    "heap-layouts": "heap.layouts",
    "heap-allocators": "heap.allocators",
    "compaction-passes": "heap.passes",
    "compaction-fragmentation": "heap.fragmentation",
    "compaction-moves": "heap.moves",
    "compaction-applications": "heap.applications",
    "compaction-costs": "heap.costs",
    # Shuffle
    "shuffle-loads": "shuffle.loads",
    "shuffle-costs": "shuffle.costs",
    # Dispatch
    "dispatch-call": "dispatch.call",
    "dispatch-workloads": "dispatch.costs",
    "dispatch-regions": "dispatch.regions",
    "dispatch-scaling": "dispatch.scaling",
    # Points-to
    "pointsto-rounds": "pointsto.rounds",
    "pointsto-switches": "pointsto.switches",
    "pointsto-benchmarks": "pointsto.benchmarks",
    # Across the papers
    "layouts": "layouts",
}


def names() -> list[str]:
    """The names of all experiments."""
    return list(MODULES)


def find(name: str) -> Experiment:
    if not isinstance(name, str) or name not in MODULES:
        raise ArgumentError(f"there is no experiment {name!r}; choose from {', '.join(MODULES)}")
    module = importlib.import_module(f"gpulab.experiments.{MODULES[name]}")
    experiment: Experiment = module.EXPERIMENT
    return experiment
