"""Stack-based recursion: per-thread, per-warp and per-block stacks, and what came after them."""

from gpulab.recursion.datasets import airports
from gpulab.recursion.gravity import barnes_hut
from gpulab.recursion.queens import n_queens
from gpulab.recursion.reading import read_csv
from gpulab.recursion.recursion import Recursion
from gpulab.recursion.rtree import RTree

__all__ = ["RTree", "Recursion", "airports", "barnes_hut", "n_queens", "read_csv"]
