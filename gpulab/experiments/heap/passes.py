"""Figure 8: candidates and fragmentation, pass by pass."""

import functools
from typing import Any

import pandas as pd

from gpulab import runtime
from gpulab.experiments import progress, published
from gpulab.experiments.declaration import Claim, Experiment
from gpulab.experiments.heap import common, synthetic
from gpulab.experiments.parameters import Number


def _passes(blocks: int, deleted: float, factor: int, keep: int, seed: int) -> list[dict[str, Any]]:
    """Pass 0 is the start. `candidates` are those that a pass leaves."""
    benchmark = synthetic.Benchmark(blocks, deleted, seed)
    table: list[dict[str, Any]] = []
    work = {"sources": 0, "moved": 0, "rewritten": 0, "extra_bytes": 0}
    while True:
        after = {"candidates": benchmark.candidates(factor), **benchmark.fragmentation()}
        table.append({"factor": factor, "pass": len(table), **after, **work})
        done = benchmark.heap.compact(synthetic.Left, factor, keep, passes=1)
        if done.empty:
            benchmark.check()
            return table
        work = {name: int(done[name].iloc[0]) for name in work}


def measure(seed: int, blocks: int, deleted: float, keep: int, most: int) -> pd.DataFrame:
    with runtime.use(seed=seed):
        factors = progress.track(range(1, most + 1))
        runs = [_passes(blocks, deleted, factor, keep, seed) for factor in factors]
    return pd.DataFrame([row for run in runs for row in run])


def _final(column: str, factor: int, least_blocks: int, table: pd.DataFrame) -> Any:
    table = synthetic.comparable(table[table["blocks"] >= least_blocks])
    return common.last(table, column, factor=factor, deleted=0.6)


def _claims(factor: int) -> tuple[Claim, Claim]:
    return (
        Claim(
            f"Final fragmentation as plotted, n = {factor}",
            "Figure 8",
            published.value("heap", "figure-8", "plotted_fragmentation", factor=factor),
            0.02,
            functools.partial(_final, "plotted_fragmentation", factor, 0),
        ),
        Claim(
            f"Passes over 512,000 blocks, n = {factor}",
            "Figure 8",
            published.value("heap", "figure-8", "passes", factor=factor),
            2,
            functools.partial(_final, "pass", factor, synthetic.PAPER_BLOCKS),
        ),
    )


EXPERIMENT = Experiment(
    "compaction-passes",
    "Figure 8: candidates and fragmentation after each pass of compaction",
    (
        *(synthetic.BLOCKS, synthetic.DELETED, common.KEEP),
        Number("most", "Factors n, up to", 5, 1, 63, stops=(1, 2, 3, 5, 8)),
    ),
    measure,
    synthetic.SCALES,
    tuple(claim for factor in range(1, 6) for claim in _claims(factor)),
    paper="heap",
)
