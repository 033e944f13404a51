"""One run of an experiment that can travel to another process, and its stored result."""

import contextlib
import getpass
import hashlib
import json
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulab import cache, runtime
from gpulab.errors import InputError
from gpulab.experiments import progress, provenance, running, storage, workers
from gpulab.experiments.parameters import describe
from gpulab.runtime import devices

FORMAT_VERSION = 1
_ATTEMPTS = 2  # a worker may be killed once through no fault of its point

# A table as plain JSON values, or the error that took its place.
Outcome = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Point:
    experiment: str
    values: Mapping[str, object]  # of every parameter
    scale: str
    seed: int
    device: str

    @property
    def record(self) -> dict[str, object]:
        """The columns that `experiments.run` puts first."""
        head = {"experiment": self.experiment, "device": self.device, "scale": self.scale}
        return head | {"seed": self.seed} | {name: describe(v) for name, v in self.values.items()}

    @property
    def key(self) -> str:
        """Changes with everything that the result depends on, but for gpulab's own code."""
        data = [_checksum(value) for _, value in sorted(self.values.items())]
        # This names the point's file: any change here would orphan every store.
        identity = repr((json.dumps(self.record, sort_keys=True), data))
        return hashlib.sha256(identity.encode()).hexdigest()[:40]


def _checksum(value: object) -> str | None:
    if isinstance(value, pd.DataFrame):
        return hashlib.sha256(value.to_csv().encode(errors="replace")).hexdigest()
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def evaluate(point: Point) -> Outcome:
    """What a worker does. Its answer is plain data, whatever its version of pandas."""
    try:
        with runtime.use(point.device) as device, _gpu_to_itself():
            table = running.run(point.experiment, point.values, scale=point.scale, seed=point.seed)
        return {
            "gpulab": provenance.version("gpulab"),
            "hardware": device.description,
            "columns": [_encode(column) for _, column in table.items()],
        }
    except Exception as error:
        return _failure(error)


def _gpu_to_itself() -> contextlib.AbstractContextManager[object]:
    """Timed points take turns on a GPU, however many threads and processes the executor has."""
    if (bus_id := devices.backend().bus_id) is None:
        return contextlib.nullcontext()
    from filelock import FileLock

    name = f"gpulab-{cache.key(getpass.getuser(), bus_id)}.lock"
    return FileLock(Path(tempfile.gettempdir(), name))


def _failure(error: BaseException) -> Outcome:
    return {"error": f"{type(error).__name__}: {error}"}


def _encode(column: "pd.Series[Any]") -> dict[str, Any]:
    encoded = {"name": column.name, "dtype": str(column.dtype), "values": [*map(_plain, column)]}
    if isinstance(column.dtype, pd.CategoricalDtype):
        encoded["categories"] = [*map(_plain, column.dtype.categories)]
        encoded["ordered"] = bool(column.dtype.ordered)
    return encoded


def _plain(cell: Any) -> object:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, bool | int | float | str):
        return cell
    return None if cell is None or cell is pd.NA else str(cell)


def table_of(outcome: Outcome) -> pd.DataFrame:
    def decode(column: dict[str, Any]) -> "pd.Series[Any]":
        dtype = column["dtype"]
        if dtype == "category":
            dtype = pd.CategoricalDtype(column["categories"], column["ordered"])
        return pd.Series(column["values"], dtype=dtype)

    if len({len(column["values"]) for column in outcome["columns"]}) != 1:
        raise ValueError("a table needs columns, all of one length")
    return pd.DataFrame({column["name"]: decode(column) for column in outcome["columns"]})


def evaluate_all(
    points: Sequence[Point], executor: Executor | None, arrived: Callable[[Point, Outcome], None]
) -> None:
    """Call `arrived` as each point ends. With no executor, local processes run them."""
    if not points:
        return
    with contextlib.ExitStack() as stack:
        if executor is None:
            timed = any(point.device == "cuda" for point in points)
            count = 1 if timed else min(len(points), workers.cores())
            executor = stack.enter_context(workers.Workers(count))
        outcomes = stack.enter_context(contextlib.closing(_outcomes(points, executor)))
        for _ in progress.track(points):
            arrived(*next(outcomes))


def _outcomes(
    points: Sequence[Point], executor: Executor
) -> Generator[tuple[Point, Outcome], None, None]:
    futures: dict[Future[Outcome], Point] = {}
    try:
        for attempt in range(1, _ATTEMPTS + 1):
            futures.clear()
            for point in points:
                futures[executor.submit(evaluate, point)] = point
            points = []
            for future in as_completed(futures):
                try:
                    outcome = future.result()
                except CancelledError:
                    outcome = _failure(CancelledError("the executor shut down or lost its cluster"))
                except Exception as error:  # the executor's own, such as a lost worker
                    if isinstance(error, workers.WorkerDied) and attempt < _ATTEMPTS:
                        points.append(futures[future])
                        continue
                    outcome = _failure(error)
                yield futures[future], outcome
    finally:
        for future in futures:
            future.cancel()


@dataclass(frozen=True)
class Store:
    """A folder with a JSON file per finished point."""

    folder: Path

    def read(self, key: str, point: Point) -> Outcome | None:
        """None for a point that must run, which includes one whose file is damaged."""
        path = self.folder / f"{key}.json"
        try:
            stored = json.loads(path.read_bytes())
            is_newer = stored["format_version"] > FORMAT_VERSION
            if not is_newer:
                table_of(stored)
                if stored["point"] != point.record:
                    return None
        except (FileNotFoundError, ValueError, LookupError, TypeError, OverflowError):
            return None
        if is_newer:
            raise InputError(f"{path} was written by a newer gpulab; upgrade, or use another store")
        return dict(stored)

    def write(self, key: str, point: Point, outcome: Outcome) -> None:
        stored = {"format_version": FORMAT_VERSION, "point": point.record, **outcome}
        storage.replace(self.folder / f"{key}.json", json.dumps(stored))
