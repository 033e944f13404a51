"""Run a declared experiment, and judge its claims."""

import numbers
from collections.abc import Mapping

import pandas as pd

from gpulab import runtime
from gpulab.errors import ArgumentError
from gpulab.experiments import registry
from gpulab.experiments.parameters import describe

CLAIM_COLUMNS = [
    "claim",
    "source",
    "relation",
    "published",
    "tolerance",
    "ours",
    "verdict",
    "note",
]


def run(
    name: str,
    parameters: Mapping[str, object] | None = None,
    *,
    scale: str = "quick",
    seed: int = 0,
) -> pd.DataFrame:
    """Run an experiment. Every row also records the device, scale, seed and parameters."""
    experiment = registry.find(name)
    values = experiment.values({} if parameters is None else parameters, scale)
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**32:
        raise ArgumentError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}")
    table = experiment.measure(seed=int(seed), **values).reset_index(drop=True)
    record = {"experiment": name, "device": runtime.device().name, "scale": scale, "seed": seed}
    record |= {key: describe(value) for key, value in values.items()}
    # A parameter that the experiment varies by itself already has its column.
    record = {key: value for key, value in record.items() if key not in table}
    return pd.concat([pd.DataFrame(record, index=table.index), table], axis=1)


def verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """A row per claim of the experiment that gave `table`: the published value beside ours."""
    if "experiment" not in table or table["experiment"].nunique() != 1:
        raise ArgumentError("verdicts needs the table of one experiment, as experiments.run gives")
    claims = registry.find(table["experiment"].iloc[0]).claims
    rows = pd.DataFrame([vars(claim.judge(table)) for claim in claims], columns=CLAIM_COLUMNS)
    return rows.astype(dict.fromkeys(["published", "tolerance", "ours"], "Float64"))
