"""Figures 11 to 14: live objects and allocated slots as the applications run."""

import contextlib
import functools
from typing import Any

import pandas as pd

from gpulab import runtime
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment, LeftOut
from gpulab.experiments.heap import common, programs
from gpulab.experiments.parameters import Choice

_PUBLISHED = published.table("heap", "figures-11-14")
_SAMPLES = 20  # of the sectors, which take a profile

# Counts are given as shares of these, so that runs of any size can be laid over the paper's.
PAPER_UNITS = {
    "collision": ("bodies at the start", 150_000),
    "structure": ("objects at the start", 500_000 + 875_000),
    "generation": ("uncompacted slots at their peak", 2_000_000),
    "wa-tor": ("cells", 2560 * 2048),
}
_NOTES = {
    "collision": "",
    "structure": "More of our springs survive, also with the paper's time step. The cause is "
    "unknown. The slots follow the objects.",
    "generation": "Its course depends on the size of the grid.",
    "wa-tor": "Our population peaks lower, and so do the slots.",
}


def _run(
    name: str, size: str, factor: int, keep: int, seed: int, first: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    program = programs.PROGRAMS[name]
    application, steps = (
        program.start_compacting(size, seed, factor, keep),
        program.sizes[size].steps,
    )
    changing, table = [cls.__name__ for cls in program.changing], []
    for step in progress.track(range(steps + 1)):
        is_sampled = step > 0 and step % -(-steps // _SAMPLES) == 0
        sectors: Any = pd.NA
        if step:
            with runtime.profile() if is_sampled else contextlib.nullcontext() as profile:
                application.step()
            if profile:
                own = profile.launches[programs.phase_of(profile.launches) == "application"]
                sectors = own.filter(regex="^global_.*_sectors$").stack().sum(min_count=1)
        blocks = application.heap.blocks()
        objects, slots = blocks.loc[blocks["type"].isin(changing), ["objects", "capacity"]].sum()
        table.append({"step": step, "objects": objects, "slots": slots, "sectors": sectors})
    common.require(programs.same_result(first, name, application), f"{name} with n = {factor}")
    return pd.DataFrame(table).astype({"sectors": "Int64"})


def _unit(name: str, size: str, uncompacted: pd.DataFrame) -> Any:
    if name == "wa-tor":
        torus = programs.PROGRAMS[name].sizes[size].arguments
        return torus["width"] * torus["height"]
    return uncompacted["slots"].max() if name == "generation" else uncompacted["objects"].iloc[0]


def measure(seed: int, application: str, size: str, factors: str, keep: int) -> pd.DataFrame:
    """Factor 0 is no compaction. `sectors` are those of the application's own kernels in a step."""
    first: dict[str, pd.DataFrame] = {}
    parts = []
    with runtime.use(programs.device_for(size), seed):
        for name in progress.track(programs.chosen(application)):
            runs = {
                factor: _run(name, size, factor, keep, seed, first)
                for factor in progress.track([0, *map(int, factors.split(", "))])
            }
            unit = _unit(name, size, runs[0])
            pace = programs.PROGRAMS[name].sizes[size].iterations_per_step
            for factor, run in runs.items():
                run.insert(0, "factor", factor)
                run.insert(0, "application", name)
                parts.append(run.assign(iteration=run["step"] * pace, unit=unit))
    return pd.concat(parts)


def _share(point: Any, table: pd.DataFrame) -> Any:
    run = common.rows(table, application=point.application, factor=point.factor)
    if point.application == "generation":
        run = common.rows(run, size="published")
    shares = run[point.series.removeprefix("peak ")] / run["unit"]
    if point.series.startswith("peak"):
        return shares.max()
    return common.last(run.assign(share=shares), "share", iteration=point.iteration)


def _claim(point: Any) -> Claim:
    unit, count = PAPER_UNITS[point.application]
    when = "" if point.series.startswith("peak") else f" at iteration {point.iteration:,.0f}"
    how = f"n = {point.factor}" if point.factor else "no compaction"
    return Claim(
        f"{point.application}: {point.series}{when} with {how}, as a share of the {unit}",
        f"Figure {point.figure}",
        round(point.count / count, 3),
        0.08,
        functools.partial(_share, point),
        needs_gpu=point.application == "generation",
        note=f"The published value was read off the plot by eye. {_NOTES[point.application]}",
    )


def _wator_fragmentation(table: pd.DataFrame) -> Any:
    run = common.rows(table, application="wa-tor", factor=0, size="published")
    late = run[run["step"] > 0.75 * run["step"].max()]
    return (1 - late["objects"] / late["slots"]).mean()


EXPERIMENT = Experiment(
    "compaction-applications",
    "Figures 11 to 14: memory and sectors of four applications, with and without compaction",
    (
        programs.APPLICATION,
        programs.SIZE,
        Choice("factors", "Factor n", "2", ("1", "2", "5", "10", "1, 5, 10", "1, 2, 5, 10")),
        common.KEEP,
    ),
    measure,
    scales={
        "laptop": {"application": "all", "size": "medium", "factors": "1, 5, 10"},
        "paper": {"application": "all", "size": "published", "factors": "1, 2, 5, 10", "keep": 16},
    },
    claims=(
        *(
            _claim(point)
            for point in _PUBLISHED.itertuples()
            if (point.application, point.series) != ("generation", "peak slots")  # it is the unit
        ),
        Claim(
            "wa-tor: fragmentation in the last quarter of a run without compaction",
            "DynaSOAr, ECOOP 2019",
            published.value("heap", "dynasoar", "value", quantity="fragmentation of Wa-Tor"),
            0.08,
            _wator_fragmentation,
            needs_gpu=True,
            note="A small torus swings between boom and famine, and does not settle.",
        ),
        LeftOut("Illustrations of the method", "Figures 1 to 7", "They show no measurements."),
    ),
    paper="heap",
)
