"""Run a declared experiment, and judge its claims."""

from collections.abc import Mapping

import pandas as pd

from gpulab import runtime
from gpulab.errors import ArgumentError
from gpulab.experiments import registry
from gpulab.experiments.declaration import Experiment
from gpulab.experiments.parameters import describe
from gpulab.runtime.backend import whole_number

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
    seed = checked_seed(seed)
    with runtime.use(seed=seed):  # else the table would depend on a seed that it does not record
        table = experiment.measure(seed=seed, **values).reset_index(drop=True)
    record = {"experiment": name, "device": runtime.device().name, "scale": scale, "seed": seed}
    record |= {key: describe(value) for key, value in values.items()}
    # A parameter that the experiment varies by itself already has its column.
    record = {key: value for key, value in record.items() if key not in table}
    return pd.concat([pd.DataFrame(record, index=table.index), table], axis=1)


def checked_seed(seed: object) -> int:
    return int(whole_number(seed, "seed", 0, 2**32 - 1))


def experiment_of(table: pd.DataFrame) -> Experiment:
    """The experiment behind the table of one run. Claims and charts would mix up several."""
    is_table = isinstance(table, pd.DataFrame) and "experiment" in table
    if not is_table or table["experiment"].nunique() != 1:
        raise ArgumentError("this needs the table of one experiment, as experiments.run gives")
    experiment = registry.find(table["experiment"].iloc[0])
    if "error" not in table:  # only a sweep has this column
        return experiment
    # Given "all", one run goes through the other options of a parameter.
    fixed = [p.name for p in experiment.parameters if "all" not in getattr(p, "options", ())]
    if varied := [name for name in ("seed", *fixed) if name in table and table[name].nunique() > 1]:
        raise ArgumentError(
            f"this sweep varies {', '.join(varied)}; take one point at a time, "
            f"as from table.groupby({varied})"
        )
    if len(errors := table["error"].dropna()):
        raise ArgumentError(f"this point of the sweep failed with {errors.iloc[0]}")
    return experiment


def verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """A row per claim of the experiment that gave `table`: the published value beside ours."""
    claims = experiment_of(table).claims
    rows = pd.DataFrame([vars(claim.judge(table)) for claim in claims], columns=CLAIM_COLUMNS)
    return rows.astype(dict.fromkeys(["published", "tolerance", "ours"], "Float64"))
