"""Work and memory, round by round and rule by rule."""

import pandas as pd

from gpulab import pointsto, runtime
from gpulab.experiments.declaration import Experiment, LeftOut
from gpulab.experiments.pointsto import inputs


def measure(seed: int, program: object, nodes: int) -> pd.DataFrame:
    """A row per round and phase. The counts and bytes are the round's, and repeat in its rows."""
    constraints = inputs.load(program, nodes, seed)
    with runtime.use("emulator", seed=seed):
        solution = pointsto.solve(constraints)
    inputs.checker(constraints)(solution)
    per_round = [name for name in solution.rounds if not str(name).endswith("_reads")]
    table = solution.rounds.melt(per_round, var_name="phase", value_name="elements_read")
    table["phase"] = table["phase"].str.removesuffix("_reads")
    return table.sort_values("round", kind="stable")


EXPERIMENT = Experiment(
    "pointsto-rounds",
    "Work and memory of a points-to analysis, per round and per rule",
    (inputs.PROGRAM, inputs.NODES),
    measure,
    scales={"laptop": {"nodes": 11_000}, "paper": {"nodes": 120_000}},
    claims=(
        LeftOut(
            "Copying the deltas to the host overlaps with the next round",
            "A reader's notes",
            "Like the author's released program, ours copies the sets once, at the end.",
        ),
    ),
    paper="pointsto",
)
