"""Write the step once, pick the stack."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from gpulab import primitives, runtime
from gpulab.errors import ArgumentError, InputError
from gpulab.recursion import auto
from gpulab.recursion.engine import program
from gpulab.recursion.engine.launch import TRACE_COLUMNS, Job, Output, count, launch
from gpulab.recursion.engine.strategy import Strategy, check_choice
from gpulab.runtime import DeviceArray
from gpulab.runtime.arrays import element_type
from gpulab.runtime.backend import whole_number

MOST_TASKS = 2**29  # so that a task's number plus a stride fits an int
_INT64 = np.dtype(np.int64)


class Recursion:
    """A recursive algorithm, given as a frame struct and a CUDA function `step`.

    `children` is the most that a frame has. What `step` emits is combined per task: as a "sum" or
    a "list" of `width` values of `dtype`, or as the k "smallest" (key, id) pairs. A recursion is
    stopped below `max_depth`; None saves that check where it is sure to end.
    """

    def __init__(
        self,
        code: str,
        *,
        children: int,
        combine: str = "sum",
        dtype: DTypeLike = np.int64,
        width: int = 1,
        max_depth: int | None = 256,
        options: Sequence[str] = (),
    ) -> None:
        if not isinstance(code, str):
            raise ArgumentError(f"code must be a string, not a {type(code).__name__}")
        if isinstance(options, str) or not all(isinstance(option, str) for option in options):
            raise ArgumentError(f"options must be a tuple of strings, not {options!r}")
        check_choice("combine", combine, ("sum", "list", "smallest"))
        self._dtype = element_type(dtype)
        check_choice("dtype", self._dtype.name, [dtype.name for dtype in program.C_TYPES])
        self._step = program.read_step(code, tuple(options))
        self._children = whole_number(children, "children", 1, 1024)
        self._combine = combine
        self._width = whole_number(width, "width", 1, 32)
        self._max_depth = max_depth
        if max_depth is not None:
            self._max_depth = whole_number(max_depth, "max_depth", 0, 2**30)

    def run(
        self,
        roots: Any,
        *arguments: object,
        queries: Any = None,
        k: int = 1,
        stack: str = "thread",
        mode: str = "cooperative",
        placement: str = "shared",
        capacity: int | None = None,
    ) -> Any:
        """Run a task per row of `roots`, or per row of `queries` from a single root.

        `arguments` go to the step's further parameters. Returns each task's sum; or the task and
        the value of everything listed; or the keys and ids of each task's k smallest.
        """
        job = self._job(roots, queries, arguments, Strategy(stack, mode, placement))
        results = self._run(job, capacity, k)
        if not (runtime.is_device_array(roots) or runtime.is_device_array(queries)):
            results = tuple(map(runtime.asnumpy, results))
        return results[0] if self._combine == "sum" else results

    def _run(self, job: Job, capacity: int | None, k: int) -> tuple[DeviceArray, ...]:
        if self._combine == "smallest":
            return self._smallest(job, capacity, whole_number(k, "k", 1, 2**20))
        if self._combine == "list":
            offsets, total, slots = self._make_room(job, capacity)
            owners, values = runtime.empty(total, np.int64), self._results(total)
            launch(job, Output(values, owners, offsets), slots)
            return owners, values
        sums = self._results(job.tasks)
        launch(job, Output(sums), capacity)
        return (sums,)

    def _pairs(self, job: Job, capacity: int | None) -> DeviceArray:
        """A list of int64 values, below the tasks they belong to, in one array."""
        offsets, total, slots = self._make_room(job, capacity)
        pairs = runtime.empty((2, total), np.int64)
        launch(job, Output(pairs[1], pairs[0], offsets), slots)
        return pairs

    def _make_room(self, job: Job, capacity: int | None) -> tuple[DeviceArray, int, int | None]:
        counts, outcome = count(job, capacity)
        offsets = primitives.exclusive_sum(counts)
        return offsets, int(offsets[-1]), outcome.slots

    def _smallest(self, job: Job, capacity: int | None, k: int) -> tuple[DeviceArray, DeviceArray]:
        pairs = runtime.empty((job.tasks, k), np.uint64)
        launch(job, Output(pairs, k=k), capacity)
        keys, ids = runtime.empty(pairs.shape, np.float32), runtime.empty(pairs.shape, np.int64)
        module = runtime.load("recursion/engine/unpack.cu")
        primitives.for_each(pairs.size, module, "unpack_pairs", pairs, keys, ids, pairs.size)
        return keys, ids

    def _trace(self, job: Job) -> pd.DataFrame:
        """A row per stack entry, with the first word of its frame."""
        if not job.variant.strategy.has_stack:
            raise ArgumentError(f"stack={job.variant.strategy.stack!r} has no entries to trace")
        _, outcome = count(replace(job, variant=replace(job.variant, trace=True)), None)
        entries = pd.DataFrame(runtime.asnumpy(outcome.trace), columns=TRACE_COLUMNS)
        return entries.sort_values(["task", "pushed", "slot"], ignore_index=True)

    def _results(self, rows: int) -> DeviceArray:
        return runtime.empty((rows, self._width) if self._width > 1 else rows, self._dtype)

    def _job(
        self, roots: Any, queries: Any, arguments: tuple[object, ...], strategy: Strategy
    ) -> Job:
        step = self._step
        if len(arguments) != len(step.parameters):
            wanted = ", ".join(step.parameters) or "nothing"
            raise ArgumentError(f"after the walk, step takes {wanted}; {len(arguments)} were given")
        if step.has_query != (queries is not None):
            raise ArgumentError(
                "`queries` are needed if, and only if, step has a Walk<Frame, Query>"
            )
        roots, root_table = _table(roots, "roots")
        tasks, query_table = len(roots), program.Table(_INT64, 0)
        if queries is not None:
            queries, query_table = _table(queries, "queries")
            tasks = len(queries)
            if len(roots) not in (1, tasks):
                raise InputError(f"{tasks} queries need one root, or one each, not {len(roots)}")
        variant = program.Variant(
            strategy,
            results=self._combine.capitalize(),
            dtype=self._dtype,
            width=self._width,
            branches=self._children if step.branching else 1,
            pushes=1 if step.branching else self._children,
            limit_depth=self._max_depth is not None,
            roots=root_table,
            queries=query_table,
        )
        job = Job(step, variant, self._children, self._max_depth, tasks, roots, queries, arguments)
        return auto.by_sampling(job) if strategy.stack == "auto" else job


def _table(rows: Any, name: str) -> tuple[DeviceArray, program.Table]:
    """Rows of numbers on the device. A flat array has one number a row."""
    if not (runtime.is_device_array(rows) and getattr(rows, "dtype", None) in program.C_TYPES):
        try:
            rows = runtime.asnumpy(rows)
        except ValueError:
            raise InputError(f"the rows of {name} must be of equal length") from None
        if rows.dtype.kind not in "biuf":
            raise InputError(f"{name} must be numbers, not {rows.dtype}")
        if rows.dtype not in program.C_TYPES:
            rows = rows.astype(np.float64 if rows.dtype.kind == "f" else np.int64)
    if rows.ndim not in (1, 2) or rows.shape[0] > MOST_TASKS:
        raise InputError(
            f"{name} must have the shape (tasks,) or (tasks, fields), not {rows.shape}"
        )
    return runtime.asarray(rows), program.Table(rows.dtype, rows.shape[1] if rows.ndim == 2 else 1)
