"""The cost of a piece of work: counters from the emulator, and time from a GPU if one is in use."""

import statistics
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from gpulab import runtime

_Answer = TypeVar("_Answer")
_TIMED_RUNS = 5


def cost(
    work: Callable[[], _Answer],
    check: Callable[[_Answer], None],
    seed: int,
    cache_scale: float | None = None,
    kernels: str = "",
) -> tuple[_Answer, dict[str, Any]]:
    """The answer of `work` on the emulator, and the profile's columns over all its launches.

    `check` must raise on a wrong answer, and sees that of every run. On a GPU `work` runs again,
    to warm up and then for the median `gpu_ms`, so it must bring its data to the device in use.
    `kernels` is a regular expression: only launches whose names start with a match are counted.
    """

    def launches(profile: runtime.Profile) -> pd.DataFrame:
        table = profile.launches
        return table[table["kernel"].str.match(kernels)] if kernels else table

    with runtime.use("emulator", seed=seed), runtime.profile(cache_scale=cache_scale) as counted:
        answer = work()
    check(answer)
    totals = totals_of(launches(counted))
    if runtime.device().name == "cuda":
        times = []
        for _ in range(1 + _TIMED_RUNS):
            with runtime.profile() as timed:
                timed_answer = work()
            check(timed_answer)
            times.append(launches(timed)["gpu_ms"].sum())
        totals["gpu_ms"] = statistics.median(times[1:])
    return answer, totals


def totals_of(launches: pd.DataFrame) -> dict[str, Any]:
    """A profile's launches as one row, with `active_lanes` per instruction added."""
    totals = {name: launches[name].sum(min_count=1) for name in launches.columns.drop("kernel")}
    # A hit rate is averaged over the sectors that reached its cache.
    at_l1 = launches["global_load_sectors"] + launches["local_load_sectors"]
    at_l2 = at_l1 * (1 - launches["l1_hit_rate"])
    for rate, sectors in (("l1_hit_rate", at_l1), ("l2_hit_rate", at_l2)):
        totals[rate] = (launches[rate] * sectors).sum() / sectors.sum() if sectors.sum() else pd.NA
    issued = launches["warp_instructions"].sum()
    totals["active_lanes"] = totals["thread_instructions"] / issued if issued else pd.NA
    return totals
