"""Rerun the papers' experiments into a folder: a CSV for each, claims.csv and run.json.

A run on a GPU is recorded by putting that folder into data/measured/.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpulab import resources
from gpulab.errors import ArgumentError, InputError
from gpulab.experiments import points, provenance, published, registry, running, storage, sweeping
from gpulab.experiments.declaration import Claim, Experiment
from gpulab.experiments.points import Outcome, Point

MEASURED = resources.DATA / "measured"
CLAIMS = "claims"
_DESCRIPTION = "run.json"


@dataclass(frozen=True)
class Result:
    """After an error `table` is None, and each claim that needed it has the verdict "failed"."""

    experiment: Experiment
    table: pd.DataFrame | None
    claims: pd.DataFrame
    error: str | None = None


@dataclass(frozen=True)
class Run:
    description: dict[str, object]
    results: list[Result]


@dataclass(frozen=True)
class Recording:
    name: str
    description: dict[str, object]
    tables: dict[str, pd.DataFrame]


def select(names: Sequence[str]) -> list[Experiment]:
    """The experiments that are named or whose paper is, in the order of the course."""
    choices = [*published.PAPERS, *registry.names()]
    if unknown := [name for name in names if name not in choices]:
        raise ArgumentError(
            f"there is no paper or experiment {unknown[0]!r}; choose from {', '.join(choices)}"
        )
    every = map(registry.find, registry.names())
    return [one for one in every if not names or one.name in names or one.paper in names]


def reproduce(
    experiments: Sequence[Experiment],
    folder: Path,
    scale: str,
    seed: int,
    arrived: Callable[[Result], None] = lambda result: None,
) -> Run:
    """Run each experiment once, side by side on the emulator, and save its table as it arrives."""
    every = [p for one in experiments for p in sweeping.expand(one.name, {}, scale, seed, None)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ArgumentError(f"cannot write to the folder {folder}: {error.strerror}") from None
    description = provenance.describe() | {"scale": scale, "seed": seed}
    results: dict[Point, Result] = {}

    def keep(point: Point, outcome: Outcome) -> None:
        results[point] = result = _judge(registry.find(point.experiment), outcome)
        if result.table is not None:
            storage.save(result.table, folder / f"{point.experiment}.csv")
        arrived(result)

    points.evaluate_all(every, None, keep)
    run = Run(description, [results[point] for point in every])
    storage.save(all_claims(run), folder / f"{CLAIMS}.csv")
    storage.replace(folder / _DESCRIPTION, json.dumps(description, indent=1) + "\n")
    return run


def _judge(experiment: Experiment, outcome: Outcome) -> Result:
    error = outcome.get("error")
    if error is None:
        table = points.table_of(outcome)
        try:
            return Result(experiment, table, running.verdicts(table))
        except Exception as failure:  # one claim's fault must not cost the other experiments
            error = f"{type(failure).__name__}: {failure}"
    rows = [
        {"claim": claim.statement, "source": claim.source, "published": claim.published}
        | {"verdict": "failed", "note": ""}
        if isinstance(claim, Claim)
        else vars(claim.judge(pd.DataFrame()))
        for claim in experiment.claims
    ]
    return Result(experiment, None, pd.DataFrame(rows, columns=running.CLAIM_COLUMNS), error)


def all_claims(run: Run) -> pd.DataFrame:
    rows = [
        {"paper": result.experiment.paper, "experiment": result.experiment.name} | claim
        for result in run.results
        for claim in result.claims.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["paper", "experiment", *running.CLAIM_COLUMNS])


def recordings() -> list[Recording]:
    """The runs in data/measured/."""
    return [_recording(path.parent) for path in sorted(MEASURED.glob(f"*/{_DESCRIPTION}"))]


def _recording(folder: Path) -> Recording:
    path = folder / _DESCRIPTION
    try:
        description = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if description.get("format_version") != provenance.FORMAT_VERSION:
        raise InputError(f"{path} does not have format_version {provenance.FORMAT_VERSION}")
    if description.get("device") != "cuda" or not description.get("hardware"):
        raise InputError(f"{path} names no GPU, and only runs on a GPU count as measured")
    tables = {file.stem: storage.load(file) for file in sorted(folder.glob("*.csv"))}
    for name, table in tables.items():  # a folder keeps the files of earlier runs
        for fact in ("device", "scale", "seed"):
            if fact in description and fact in table and (table[fact] != description[fact]).any():
                raise InputError(
                    f"{folder / name}.csv is from another run: its {fact} is not that of {path}"
                )
    return Recording(folder.name, description, tables)
