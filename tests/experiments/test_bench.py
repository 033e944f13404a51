"""`gpulab bench` runs and checks its answers. No test here looks at a time."""

import dataclasses
import json
import shutil

import pytest

import gpulab
from gpulab import cli
from gpulab.experiments import storage
from gpulab.experiments.bench import workloads
from gpulab.experiments.bench.figures import Figure


def test_the_emulators_suites_report_and_store_every_figure(tmp_path, capsys):
    assert cli.main(["bench", "--scale", "quick", "-o", str(tmp_path)]) == 0
    table = storage.load(tmp_path / "bench.csv")
    assert {make.__name__ for make in workloads.SIZES} < set(table.work)
    assert table.value.notna().all() or not shutil.which("gcc")
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "emulator"
    assert "Numba's simulator" in capsys.readouterr().out


def test_a_wrong_answer_stops_the_benchmark(device):
    work = workloads.traversal(256)
    work.launch()
    work.check("the device")
    with pytest.raises(gpulab.Error, match="wrong answer"):
        dataclasses.replace(work, answer=work.answer + 1).check("the device")


@pytest.mark.parametrize(
    ("value", "bounds", "verdict"),
    [
        (3, {"at_most": 3}, "met"),
        (3.1, {"at_most": 3}, "missed"),
        (2, {"at_least": 3}, "missed"),
        (None, {"at_least": 3}, "unmeasured"),
        (2, {}, ""),
    ],
)
def test_verdicts(value, bounds, verdict):
    assert Figure("work", "measure", value, "×", **bounds).verdict == verdict


def test_the_benchmark_kernels_assemble_and_are_clean(assembles, on_emulator):
    assembles(gpulab.runtime.load("experiments/bench/kernels.cu"))
    with gpulab.sanitize(strict=True):
        for make, (size, _) in workloads.SIZES.items():
            make(size).launch()
