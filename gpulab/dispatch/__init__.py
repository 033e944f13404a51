"""Virtual calls under five strategies (Zhang, Alawneh and Rogers, ASPLOS 2021)."""

from gpulab.dispatch.graph import Graph
from gpulab.dispatch.program import STRATEGIES, Program
from gpulab.dispatch.workloads.graphs import bfs, connected_components, pagerank
from gpulab.dispatch.workloads.microbenchmark import microbenchmark
from gpulab.dispatch.workloads.simulations import game_of_life, ray_trace, traffic

__all__ = [
    "STRATEGIES",
    "Graph",
    "Program",
    "bfs",
    "connected_components",
    "game_of_life",
    "microbenchmark",
    "pagerank",
    "ray_trace",
    "traffic",
]
