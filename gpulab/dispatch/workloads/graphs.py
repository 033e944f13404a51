"""Breadth-first search, connected components and PageRank over virtual edges and vertices."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import runtime
from gpulab.dispatch.graph import Graph, as_graph
from gpulab.dispatch.program import FIRST_REGION
from gpulab.dispatch.workloads import shipped
from gpulab.errors import ArgumentError
from gpulab.runtime.backend import whole_number

_UNREACHED = _MOST_ROUNDS = 2**31 - 1


def bfs(
    graph: Any,
    source: int = 0,
    strategy: str = "type_pointer",
    *,
    virtual_vertices: bool = False,
    first_region: int = FIRST_REGION,
) -> NDArray[np.int32]:
    """The number of edges on a shortest path from `source` to each vertex; -1 if there is none."""
    graph = as_graph(graph)
    levels = np.full(graph.vertices, _UNREACHED, np.int32)
    levels[whole_number(source, "source", 0, graph.vertices - 1)] = 0
    levels = _Objects(graph, levels, strategy, virtual_vertices, first_region).spread(
        levels == 0, 1
    )
    levels[levels == _UNREACHED] = -1
    return levels


def connected_components(
    graph: Any,
    strategy: str = "type_pointer",
    *,
    virtual_vertices: bool = False,
    first_region: int = FIRST_REGION,
) -> NDArray[np.int32]:
    """The lowest vertex in the component of each vertex. The direction of edges is ignored."""
    graph = as_graph(graph).undirected()
    labels = np.arange(graph.vertices, dtype=np.int32)
    objects = _Objects(graph, labels, strategy, virtual_vertices, first_region)
    return objects.spread(np.ones(graph.vertices, bool), 0)


def pagerank(
    graph: Any,
    strategy: str = "type_pointer",
    *,
    damping: float = 0.85,
    tolerance: float = 1e-6,
    rounds: int | None = None,
    virtual_vertices: bool = False,
    first_region: int = FIRST_REGION,
) -> NDArray[np.float32]:
    """Ranks that add up to 1, after `rounds` or once none grows by `tolerance` of itself."""
    graph = as_graph(graph)
    for name, value in (("damping", damping), ("tolerance", tolerance)):
        if not isinstance(value, numbers.Real) or not 0 <= np.float32(value) < 1:
            raise ArgumentError(f"{name} must be at least 0 and below 1, not {value!r}")
    rounds = _MOST_ROUNDS if rounds is None else whole_number(rounds, "rounds", 0, _MOST_ROUNDS)
    start = np.full(graph.vertices, 1 - np.float32(damping), np.float32)
    objects = _Objects(graph, start, strategy, virtual_vertices, first_region)
    ranks = objects.settle(("scatter_ranks",), ("gather_ranks", damping, tolerance), rounds)
    # Sharing out the rank of vertices without out-edges would scale all ranks alike.
    ranks /= ranks.sum(dtype=np.float64)
    return ranks


class _Objects:
    """A graph on the device, as an object per vertex and per edge."""

    def __init__(
        self, graph: Graph, values: NDArray[Any], strategy: str, virtual: bool, first_region: int
    ) -> None:
        n, edges = graph.vertices, graph.edges
        counts = {"ChiEdge": len(edges), "ChiVertex": n}
        self._program = shipped.program(
            "graphs.cu", counts, strategy, first_region, VIRTUAL_VERTICES=bool(virtual)
        )
        self._dtype = values.dtype
        self._vertices = runtime.empty(n, np.uint64)
        self._out, self._in = (runtime.empty(len(edges), np.uint64) for _ in range(2))

        places = np.empty(len(edges), np.int32)
        places[np.argsort(edges[:, 1], kind="stable")] = np.arange(len(edges))
        arguments = (self._out, self._in, places, _UNREACHED, len(edges))
        self._program.launch("build_edges", len(edges), *arguments)
        out_starts, in_starts = (
            np.bincount(ends + 1, minlength=n + 1).cumsum(dtype=np.int32) for ends in edges.T
        )
        self.launch("build_vertices", self._out, out_starts, self._in, in_starts, values)

    def launch(self, kernel: str, *arguments: Any) -> None:
        n = self._vertices.size
        self._program.launch(kernel, n, self._vertices, *arguments, n)

    def settle(
        self, scatter: tuple[Any, ...], gather: tuple[Any, ...], rounds: int = _MOST_ROUNDS
    ) -> NDArray[Any]:
        """Launch two kernels in turn, each given with its arguments, until no vertex changes."""
        last_round = runtime.zeros(1, np.int32)
        with self._program._checked_once():
            for number in range(rounds):
                self.launch(*scatter)
                self.launch(*gather, number, last_round)
                if last_round.item() == number:
                    break
        return self.values()

    def spread(self, starts: NDArray[np.bool_], step: int) -> NDArray[np.int32]:
        """Lower each label to that of a neighbour plus `step`, until none changes."""
        changed = runtime.asarray(starts)
        return self.settle(("scatter_labels", changed, step), ("gather_labels", changed))

    def values(self) -> NDArray[Any]:
        values = runtime.empty(self._vertices.size, self._dtype)
        self.launch("read_values", values)
        return runtime.asnumpy(values)
