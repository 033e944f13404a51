"""Inclusion-based points-to analysis, with a warp per set. See docs/pointsto.md."""

from gpulab.pointsto.c import from_c
from gpulab.pointsto.constraints import Constraints
from gpulab.pointsto.fetching import fetch
from gpulab.pointsto.generating import generate
from gpulab.pointsto.reading import read, read_solution
from gpulab.pointsto.solution import Solution
from gpulab.pointsto.solver import solve

__all__ = [
    "Constraints",
    "Solution",
    "fetch",
    "from_c",
    "generate",
    "read",
    "read_solution",
    "solve",
]
