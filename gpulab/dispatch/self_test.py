"""Dispatch's part of `gpulab check`."""

from gpulab.dispatch.program import STRATEGIES
from gpulab.dispatch.workloads.microbenchmark import microbenchmark


def run() -> tuple[object, object]:
    """Call 300 objects of three types, in nine regions, and count each strategy's wrong results."""
    right = [i + i % 3 for i in range(300)]
    wrong = {
        strategy: int((microbenchmark(300, 3, strategy, first_region=16) != right).sum())
        for strategy in STRATEGIES
    }
    return wrong, dict.fromkeys(STRATEGIES, 0)
