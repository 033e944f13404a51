"""Figures 11 to 13 and 15, and Table 1: what compaction costs and saves, by factor and method."""

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd

from gpulab import runtime
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment, LeftOut
from gpulab.experiments.heap import common, programs
from gpulab.experiments.parameters import Choice
from gpulab.heap.compaction import METHODS

PHASES = ("application", "scan", "copy", "rewrite")
_TABLE_1 = published.table("heap", "table-1").query("application != 'synthetic'")
_PAPER_FACTORS = "2, 9, 10, 18, 36, 58"  # those for which the paper gives a figure


def _profile(
    name: str, size: str, seed: int, *compaction: Any
) -> tuple[programs.Application, pd.DataFrame]:
    program = programs.PROGRAMS[name]
    application = program.start_compacting(size, seed, *compaction)
    with runtime.profile() as profile:
        for _ in progress.track(range(program.sizes[size].steps)):
            application.step()
    launches = profile.launches
    launches["sectors"] = launches["global_load_sectors"] + launches["global_store_sectors"]
    columns = ["sectors", "warp_instructions", "model_cycles", "gpu_ms"]
    by_phase = launches.groupby(programs.phase_of(launches))[columns].sum(min_count=1)
    return application, by_phase.reindex(PHASES).dropna(how="all")


def _run(
    name: str, size: str, seed: int, first: dict[str, pd.DataFrame], *compaction: Any
) -> pd.DataFrame:
    """Counters from the emulator if it can manage the size, and times from any GPU."""
    devices = dict.fromkeys([programs.device_for(size), runtime.device().name])
    tables = []
    for device in devices:
        with runtime.use(device, seed):
            application, table = _profile(name, size, seed, *compaction)
            common.require(programs.same_result(first, name, application), f"{name}, {compaction}")
        tables.append(table)
    passes = application.heap.compactions()
    table = tables[0].assign(gpu_ms=tables[-1]["gpu_ms"]).rename_axis("phase").reset_index()
    return table.assign(passes=len(passes), moved=int(passes["moved"].sum()))


def measure(
    seed: int, application: str, size: str, factors: str, methods: str, keep: int
) -> pd.DataFrame:
    """A row for each phase of each run. Factor 0, with the method "none", is no compaction."""
    compared = METHODS if methods == "all" else (methods,)
    settings = [(0, "none"), *((int(n), one) for n in factors.split(", ") for one in compared)]
    first: dict[str, pd.DataFrame] = {}
    parts = []
    for name in progress.track(programs.chosen(application)):
        for factor, method in progress.track(settings):
            run = _run(name, size, seed, first, factor, keep, method)
            labels = pd.DataFrame(
                {"application": name, "factor": factor, "method": method}, run.index
            )
            parts.append(pd.concat([labels, run], axis="columns"))
    return pd.concat(parts)


def _at_published_size(read: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> Any:
    return read(common.rows(table, size="published"))


def _milliseconds(table: pd.DataFrame, **where: object) -> Any:
    return common.rows(table, **where)["gpu_ms"].sum(min_count=1)


def _percent_saved(row: Any, table: pd.DataFrame) -> Any:
    run = common.rows(table, application=row.application)
    compacted = _milliseconds(run, factor=row.factor, method="forwarding")
    return 100 * (1 - compacted / _milliseconds(run, factor=0))


def _percent_compacting(row: Any, table: pd.DataFrame) -> Any:
    run = common.rows(table, application=row.application, factor=row.factor, method="forwarding")
    return 100 * (1 - _milliseconds(run, phase="application") / _milliseconds(run))


def _passes(application: str, factor: int, method: str, table: pd.DataFrame) -> Any:
    return common.last(table, "passes", application=application, factor=factor, method=method)


def _claim(statement: str, source: str, value: float, tolerance: float, *reader: Any) -> Claim:
    read = functools.partial(_at_published_size, functools.partial(reader[0], *reader[1:]))
    note = "Only a GPU can run the published size."
    return Claim(statement, source, value, tolerance, read, needs_gpu=True, note=note)


def _claims() -> list[Claim | LeftOut]:
    row: Any
    reader: tuple[Any, ...]
    claims: list[Claim | LeftOut] = []
    for row in published.table("heap", "speedups").itertuples():
        statement = f"{row.application}: percent of the time saved, n = {row.factor}"
        source = f"Figure {row.figure}"
        claims.append(_claim(statement, source, row.percent_saved, 5, _percent_saved, row))
    for row in published.table("heap", "figure-15").itertuples():
        statement = f"wa-tor: passes with {row.method}, n = {row.factor}"
        reader = (_passes, "wa-tor", row.factor, row.method)
        claims.append(_claim(statement, "Figure 15", row.passes, row.passes / 2, *reader))
    for row in _TABLE_1.itertuples():
        statement = f"{row.application}: passes, n = {row.factor}"
        reader = (_passes, row.application, row.factor, "forwarding")
        claims.append(_claim(statement, "Table 1", row.passes, row.passes / 2, *reader))
        statement = f"{row.application}: percent of the time spent compacting, n = {row.factor}"
        share = round(100 * row.defrag_ms / row.total_ms, 3)
        claims.append(_claim(statement, "Table 1", share, 1, _percent_compacting, row))
    reason = "They belong to the authors' TITAN Xp. The shares above carry over to other GPUs."
    return [*claims, LeftOut("Times in milliseconds, and bandwidths", "Table 1", reason)]


EXPERIMENT = Experiment(
    "compaction-costs",
    "Figures 11 to 15 and Table 1: the cost of compaction by phase, factor and method",
    (
        programs.APPLICATION,
        programs.SIZE,
        Choice("factors", "Factor n", "2", ("1", "2", "5", "10", "1, 5", _PAPER_FACTORS)),
        Choice("methods", "Method", "all", (*METHODS, "all")),
        common.KEEP,
    ),
    measure,
    scales={
        "laptop": {"application": "all", "factors": "1, 5"},
        "paper": {"application": "all", "size": "published", "factors": _PAPER_FACTORS, "keep": 16},
    },
    claims=tuple(_claims()),
    paper="heap",
)
