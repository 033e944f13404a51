"""The Game of Life, the traffic model and the ray tracer."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import runtime
from gpulab.dispatch.program import FIRST_REGION
from gpulab.dispatch.workloads import shipped
from gpulab.errors import ArgumentError, InputError
from gpulab.runtime.backend import whole_number

_PAINTS = [(0.9, 0.6, 0), (0.35, 0.7, 0.9), (0, 0.6, 0.5), (0.8, 0.4, 0), (0.8, 0.6, 0.7)]


def game_of_life(
    board: Any, steps: int = 1, strategy: str = "type_pointer", *, first_region: int = FIRST_REGION
) -> Any:
    """A 2-D board of zeros and ones after so many steps, as booleans. Its edges wrap around."""
    steps = whole_number(steps, "steps", 0, 2**31 - 1)
    try:
        start = runtime.asnumpy(board)
    except ValueError:
        raise InputError("the rows of the board differ in length") from None
    if start.ndim != 2 or not np.isin(start, (0, 1)).all():
        raise InputError("the board must be a 2-D array of zeros and ones")
    n = whole_number(start.size, "the number of cells", 0, 2**30)
    counts = dict.fromkeys(["GridCell", "Alive", "Candidate"], n)
    program = shipped.program("life.cu", counts, strategy, first_region)
    cells, alive = runtime.empty(n, np.uint64), runtime.asarray(start.astype(bool))
    program.launch("build", n, cells, alive, n)
    with program._checked_once():
        for _ in range(steps):
            program.launch("decide", n, cells, alive, start.shape[1], start.shape[0])
            program.launch("advance", n, cells, alive, n)
    return alive if runtime.is_device_array(board) else runtime.asnumpy(alive)


def traffic(
    cells: int = 1024,
    steps: int = 32,
    strategy: str = "type_pointer",
    *,
    density: float = 0.2,
    seed: int = 0,
    first_region: int = FIRST_REGION,
) -> NDArray[np.int32]:
    """The cell of each vehicle on a ring road: a row for the start, and one after each step.

    Every fourth vehicle is a truck. Of every 64 cells, 24 to 31 are road works and 63 is a light.
    """
    cells, steps = whole_number(cells, "cells", 1, 2**30), whole_number(steps, "steps", 0, 2**30)
    seed = whole_number(seed, "seed", 0, 2**32 - 1)
    if not isinstance(density, numbers.Real) or not 0 <= float(density) <= 1:
        raise ArgumentError(f"density must be from 0 to 1, not {density!r}")
    n = round(cells * float(density))
    starts = np.sort(np.random.default_rng(seed).choice(cells, n, replace=False)).astype(np.int32)
    kinds = np.resize(np.repeat(np.array([0, 1, 0, 2], np.uint8), [24, 8, 31, 1]), cells)
    counts = dict(zip(["Road", "Works", "Light"], np.bincount(kinds, minlength=3), strict=True))
    counts |= {"Car": n - n // 4, "Truck": n // 4}

    program = shipped.program("traffic.cu", counts, strategy, first_region)
    road, vehicles = runtime.empty(cells, np.uint64), runtime.empty(n, np.uint64)
    history = runtime.empty((steps + 1, n), np.int32)
    history[0].set(starts)
    program.launch("build_road", cells, road, kinds, cells)
    program.launch("build_vehicles", n, vehicles, road, history[0], n)
    with program._checked_once():
        for step in range(steps):
            program.launch("plan", n, vehicles, road, cells, step, seed, n)
            program.launch("drive", n, vehicles, road, cells, history[step + 1], n)
    return runtime.asnumpy(history)


def ray_trace(
    width: int = 320,
    height: int = 180,
    strategy: str = "type_pointer",
    *,
    spheres: int = 24,
    seed: int = 0,
    first_region: int = FIRST_REGION,
) -> NDArray[np.uint8]:
    """A picture of random spheres on a plane, as (height, width, 3) bytes of RGB."""
    width, height = whole_number(width, "width", 1, 2**15), whole_number(height, "height", 1, 2**15)
    rows = scene(
        whole_number(spheres, "spheres", 0, 2**24), whole_number(seed, "seed", 0, 2**32 - 1)
    )
    program = shipped.program("rays.cu", {"Sphere": len(rows), "Plane": 1}, strategy, first_region)
    shapes = runtime.empty(len(rows) + 1, np.uint64)
    pixels = runtime.empty((height, width, 4), np.uint8)
    program.launch("build", shapes.size, shapes, rows, shapes.size)
    program.launch("render", width * height, shapes, shapes.size, pixels, width, height)
    return runtime.asnumpy(pixels)[..., :3].copy()


def scene(spheres: int, seed: int) -> NDArray[np.float32]:
    """A row per sphere: centre, radius and colour. Each rests in a square of its own."""
    random = np.random.default_rng(seed)
    side = int(np.ceil(np.sqrt(spheres))) or 1
    pitch = 9 / max(side, 4)
    row, column = np.divmod(random.permutation(side * side)[:spheres], side)
    radius = pitch * random.uniform(0.15, 0.38, spheres)
    x, z = pitch * random.uniform(-0.1, 0.1, (2, spheres))
    x, z = x + pitch * (column - (side - 1) / 2), z + pitch * row + 3
    paints = np.array(_PAINTS)[random.integers(len(_PAINTS), size=spheres)]
    return np.column_stack([x, radius, z, radius, paints]).astype(np.float32)
