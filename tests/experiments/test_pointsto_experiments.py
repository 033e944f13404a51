import os
from pathlib import Path

import pytest

import gpulab
from gpulab import experiments, pointsto
from gpulab.experiments.pointsto import inputs


def test_rounds_has_every_phase_of_every_round(on_emulator):
    table = experiments.run("pointsto-rounds", {"program": inputs.SAMPLES / "swap.c"})
    rounds = table.drop_duplicates("round")
    # x, y, p and q get an address. Then p and q merge with the cycle, and nothing is left to send.
    assert rounds[["changed", "merged"]].to_numpy().tolist() == [[4, 2], [0, 0]]
    assert len(table) == 2 * 8
    reads = table.groupby("phase")["elements_read"].sum()
    assert reads["load"] > 0 and reads["offset"] == 0


def test_switches_change_the_work_and_not_the_answer(on_emulator):
    table = experiments.run("pointsto-switches").set_index("variant")
    assert table.loc[["all on", "no differences", "no online cycles"], "pairs"].nunique() == 1
    assert table["warp_instructions"].idxmax() == "all off"
    assert table.loc["no online cycles", "cycles_reads"] == 0 < table.loc["all on", "cycles_reads"]


def test_a_wrong_solution_is_not_reported(on_emulator):
    check = inputs.checker(pointsto.generate(100, seed=1))
    with pytest.raises(gpulab.KernelError, match="differ"):
        check(pointsto.solve(pointsto.generate(100, seed=2)))


def test_benchmarks_compare_with_the_published_solution(device):
    nodes = Path(os.environ.get("GPULAB_TEST_DATA", ""), "pointsto", "ex_nodes.txt.gz")
    if not nodes.is_file():
        pytest.skip("GPULAB_TEST_DATA has no pointsto/ with the author's files")
    table = experiments.run("pointsto-benchmarks", {"beside": nodes})
    ex = table.set_index("benchmark").loc["ex"]
    assert (ex["pairs"], ex["equals_published"]) == (43_013, True)
    verdicts = experiments.verdicts(table)["verdict"].tolist()
    assert verdicts[:2] == ["holds", "left out"]
    assert ("needs a GPU" in verdicts) or device.name == "cuda"
