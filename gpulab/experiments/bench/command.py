"""Runs the suites, prints each figure as it comes, and stores them."""

import dataclasses
import importlib
import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpulab import resources, runtime
from gpulab.errors import ArgumentError, Error
from gpulab.experiments import provenance, storage
from gpulab.experiments.bench.figures import FAILED, Figure
from gpulab.experiments.declaration import SCALES

# Each is a module of this package with `figures(scale)`. The first three time the emulator.
SUITES = ("throughput", "latency", "pointsto", "systems", "fidelity")
_OF_THE_EMULATOR = SUITES[:3]
_LONG = ("pointsto",)  # these take minutes, and run only by name or at paper scale


def run(suites: Sequence[str], device: str, scale: str | None, output: Path | None) -> None:
    if unknown := set(suites) - set(SUITES):
        raise ArgumentError(f"there is no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    if scale not in (None, *SCALES):
        raise ArgumentError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}")
    if device == "cuda" and (emulated := set(suites) & set(_OF_THE_EMULATOR)):
        raise ArgumentError(f"the suite {min(emulated)} times the emulator; leave out --device")
    with runtime.use(device, seed=0):
        description = provenance.describe() | {"commit": _commit()}
        is_gpu = device == "cuda"
        scale = scale or ("paper" if is_gpu else "laptop")
        if is_gpu and output is None:
            output = _measured_folder(description)
        if output is not None:
            output.mkdir(parents=True, exist_ok=True)
        print(f"On {description['hardware']}, at {scale} scale")
        rows = []
        fitting = [name for name in SUITES if (name in _OF_THE_EMULATOR) != is_gpu]
        for suite in suites or [name for name in fitting if name not in _LONG or scale == "paper"]:
            print(f"\n{suite}")
            for figure in importlib.import_module(f"{__package__}.{suite}").figures(scale):
                print(_line(figure), flush=True)
                rows.append(
                    {"suite": suite, **dataclasses.asdict(figure), "verdict": figure.verdict}
                )
                if output is not None:  # after each figure: a later fault must lose none
                    _store(output, description | {"scale": scale}, rows)
    if output is not None:
        print(f"\nWrote {output}")
    if failed := [str(row["work"]) for row in rows if row["verdict"] == FAILED]:
        raise Error(f"these failed, for the reasons above: {', '.join(failed)}")


def _line(figure: Figure) -> str:
    value = "" if figure.value is None else f"{float(f'{figure.value:.3g}'):,g} {figure.unit}"
    verdict = ": ".join(filter(None, (figure.verdict, figure.target)))
    return (
        f"  {figure.work:15} {figure.measure:42} {value:>10}  {verdict:24} {figure.note}".rstrip()
    )


def _store(folder: Path, description: dict[str, object], rows: list[dict[str, object]]) -> None:
    storage.replace(folder / "run.json", json.dumps(description, indent=2) + "\n")
    storage.save(pd.DataFrame(rows), folder / "bench.csv")


def _measured_folder(description: dict[str, object]) -> Path:
    """A new folder for each run, so that none is overwritten."""
    name = re.sub(r"\W+", "-", f"{description['date']} {description['hardware']}".lower()).strip(
        "-"
    )
    is_checkout = (resources.DATA.parent / "pyproject.toml").exists()
    parent = resources.DATA / "measured" if is_checkout else Path("data", "measured")
    folder, number = parent / name, 1
    while folder.exists():
        number += 1
        folder = parent / f"{name}-{number}"
    return folder


def _commit() -> str:
    checkout = resources.DATA.parent
    if not ((checkout / ".git").exists() and shutil.which("git")):
        return "unknown"
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
