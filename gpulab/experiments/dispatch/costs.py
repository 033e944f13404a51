"""The five strategies on the paper's workloads: its Figures 6 to 9."""

import functools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpulab import dispatch
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment, LeftOut
from gpulab.experiments.dispatch import common

_DIRECTION = "Direction only: the paper counts machine code, with its spills, and we count PTX."


def measure(
    seed: int, workload: str, objects: int, first_region: int, graph: Any, published_size: bool
) -> pd.DataFrame:
    common.begin(published_size)
    rows = []
    for name in progress.track(common.chosen(workload)):
        problem = common.Workload(name, objects, published_size, seed, graph)
        for strategy in progress.track(dispatch.STRATEGIES):
            rows.append(problem.cost(strategy, lambda: first_region))
    return pd.DataFrame(rows).astype({"fragmentation": "Float64", "gpu_ms": "Float64"})


def _of_all(table: pd.DataFrame, column: str) -> pd.DataFrame | None:
    """A row per workload and a column per strategy, if the run has them all."""
    values = table.pivot(index="workload", columns="strategy", values=column).dropna()
    return values.astype(float) if len(values) == len(common.WORKLOADS) else None


def _speed(strategy: str, table: pd.DataFrame) -> float | None:
    times = _of_all(table[table["published_size"]], "gpu_ms")
    return None if times is None else common.geometric_mean(times["shared_oa"] / times[strategy])


def _instructions(strategy: str, table: pd.DataFrame) -> float | None:
    counts = _of_all(table, "warp_instructions")
    return None if counts is None else (counts[strategy] / counts["shared_oa"]).mean()


def _sectors(strategy: str, table: pd.DataFrame) -> float | None:
    counts = _of_all(table, "global_load_sectors")
    return None if counts is None else common.geometric_mean(counts[strategy] / counts["shared_oa"])


def _hit_rate(strategy: str, table: pd.DataFrame) -> float | None:
    rates = _of_all(table, "l1_hit_rate")
    return None if rates is None else rates[strategy].mean() / rates["cuda"].mean()


def _direction(statement: str, source: str, ratio: float, read: Any, note: str) -> Claim:
    """It holds if our ratio is on the same side of 1. A published tie allows 10% either way."""
    if ratio == 1:
        return Claim(statement, source, ratio, 0.1, read, note=note)
    tolerance = round(abs(ratio - 1), 2)
    if ratio > 1:
        return Claim(statement, source, ratio, tolerance, read, "at least", note=note)
    return Claim(statement, source, ratio, tolerance, read, "at most", note=note)


def _claims() -> Iterator[Claim | LeftOut]:
    def mean(column: str, strategy: str) -> float:
        return published.value("dispatch", "means", column, strategy=strategy)

    others = [strategy for strategy in dispatch.STRATEGIES if strategy != "shared_oa"]
    for strategy in others:
        yield Claim(
            f"{strategy}: speed over shared_oa's",
            "Figure 6",
            mean("speed", strategy),
            0.1,
            functools.partial(_speed, strategy),
            needs_gpu=True,
            note=common.TIMED_NOTE,
        )
    for strategy in others:
        remark = " Our methods are short and vanish when inlined, with the call's set-up."
        yield _direction(
            f"{strategy}: warp instructions over shared_oa's",
            "Figure 7",
            mean("warp_instructions", strategy),
            functools.partial(_instructions, strategy),
            _DIRECTION + remark * (strategy == "concord"),
        )
    for strategy in others:
        yield _direction(
            f"{strategy}: sectors loaded over shared_oa's",
            "Figure 8",
            mean("load_transactions", strategy),
            functools.partial(_sectors, strategy),
            _DIRECTION,
        )
    for strategy in dispatch.STRATEGIES[1:]:
        remark = " The loads of the vtable's slots, which it saves, nearly always hit."
        yield _direction(
            f"{strategy}: L1 hit rate over cuda's",
            "Figure 9",
            round(mean("l1_hit_rate", strategy) / mean("l1_hit_rate", "cuda"), 2),
            functools.partial(_hit_rate, strategy),
            "Direction only, and from the cache model." + remark * (strategy == "concord"),
        )
    yield LeftOut(
        "The workloads STUT and GEN",
        "Figures 6 to 10",
        "They destroy objects as they run, which these regions do not support. Our means are over "
        "the other nine.",
    )
    yield LeftOut(
        "Objects, types, virtual functions and calls per thousand instructions",
        "Table 2",
        "It describes the authors' programs. Ours are written anew, and are smaller.",
    )
    yield LeftOut(
        "TypePointer with hardware support, on CUDA's allocator: speed over cuda's",
        "Figure 11",
        "It needs a simulator of a GPU whose memory unit ignores the tag.",
        published=1.18,
    )
    yield LeftOut(
        "SharedOA makes objects faster than device new",
        "The text on SharedOA",
        "The emulator's malloc costs nothing, and no experiment times it.",
        published=80,
    )


EXPERIMENT = Experiment(
    "dispatch-workloads",
    "Instructions, sectors, hit rates and time of a workload under the five strategies",
    (common.WORKLOAD, common.OBJECTS, common.FIRST_REGION, common.GRAPH, common.PUBLISHED_SIZE),
    measure,
    scales={
        "laptop": {"workload": "all", "objects": 2**17},
        "paper": {"workload": "all", "objects": 2**17, "published_size": True},
    },
    claims=tuple(_claims()),
    paper="dispatch",
)
