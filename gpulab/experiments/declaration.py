"""What an experiment consists of. Widgets and the command line derive from this alone."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from gpulab.errors import ArgumentError
from gpulab.experiments.parameters import Parameter, complete

SCALES = ("quick", "laptop", "paper")

_MISS: dict[str, Callable[[float, float], float]] = {
    "about": lambda ours, published: abs(ours - published),
    "at least": lambda ours, published: published - ours,
    "at most": operator.sub,
}


@dataclass(frozen=True)
class Verdict:
    claim: str
    source: str
    verdict: str  # holds, differs, needs a GPU or left out
    note: str
    ours: float | None = None
    relation: str | None = None
    published: float | None = None
    tolerance: float | None = None


@dataclass(frozen=True)
class Claim:
    """A published figure, and how to read ours from the table of a run."""

    statement: str
    source: str  # the paper's figure or table
    published: float
    tolerance: float  # absolute, and set before the first run
    read: Callable[[pd.DataFrame], float | None]  # None or NA where the table cannot tell
    relation: Literal["about", "at least", "at most"] = "about"
    needs_gpu: bool = False
    note: str = ""  # how the two figures differ in kind, or why they disagree
    if_left_out: str = "This run's scale or parameters do not cover it."

    def judge(self, table: pd.DataFrame) -> Verdict:
        read = self.read(table)
        ours, note = None if read is None or pd.isna(read) else float(read), self.note
        if ours is not None:
            miss = _MISS[self.relation](ours, self.published)
            verdict = "holds" if miss <= self.tolerance else "differs"
        elif self.needs_gpu:
            verdict = "needs a GPU"
        else:
            verdict, note = "left out", self.if_left_out
        published = (self.relation, self.published, self.tolerance)
        return Verdict(self.statement, self.source, verdict, note, ours, *published)


@dataclass(frozen=True)
class LeftOut:
    """A figure or table of the paper that no run here can check."""

    statement: str
    source: str
    reason: str
    published: float | None = None
    needs_gpu: bool = False

    def judge(self, table: pd.DataFrame) -> Verdict:
        verdict = "needs a GPU" if self.needs_gpu else "left out"
        return Verdict(self.statement, self.source, verdict, self.reason, published=self.published)


@dataclass(frozen=True)
class Experiment:
    """`measure` takes the seed and every parameter by name, and checks its own answers."""

    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    measure: Callable[..., pd.DataFrame]
    scales: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # changed defaults
    claims: tuple[Claim | LeftOut, ...] = ()
    paper: str | None = None  # a key of published.PAPERS

    def values(self, given: Mapping[str, object], scale: str) -> dict[str, object]:
        """Every parameter's value: as given, else the scale's, else the default."""
        if scale not in SCALES:
            raise ArgumentError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}")
        if not isinstance(given, Mapping):
            raise ArgumentError(f"parameters must be a dict of names and values, not {given!r}")
        return complete(self.parameters, {**self.scales.get(scale, {}), **given})
