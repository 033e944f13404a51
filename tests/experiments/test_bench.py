"""`gpulab bench` runs and checks its answers. No test here looks at a time."""

import dataclasses
import json
import shutil

import pandas as pd
import pytest

import gpulab
from gpulab import cli
from gpulab.experiments import storage
from gpulab.experiments.bench import fidelity, forms, systems, workloads
from gpulab.experiments.bench.figures import Figure


def test_the_emulators_suites_report_and_store_every_figure(tmp_path, capsys):
    assert cli.main(["bench", "--scale", "quick", "-o", str(tmp_path)]) == 0
    table = storage.load(tmp_path / "bench.csv")
    assert {make.__name__ for make in workloads.SIZES} < set(table.work)
    assert table.value.notna().all() or not shutil.which("gcc")
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "emulator"
    assert "Numba's simulator" in capsys.readouterr().out


def test_the_emulators_figures_are_never_filed_under_a_gpu(capsys):
    assert cli.main(["bench", "throughput", "--device", "cuda"]) != 0
    assert "throughput times the emulator" in capsys.readouterr().err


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


def test_without_a_gpu_its_suites_run_and_claim_nothing(tmp_path):
    assert cli.main(["bench", "systems", "fidelity", "--scale", "quick", "-o", str(tmp_path)]) == 0
    assert set(storage.load(tmp_path / "bench.csv").verdict) == {"unmeasured"}


def test_a_failure_costs_no_later_figure(tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise gpulab.errors.OutOfMemoryError("no room")

    monkeypatch.setattr(systems, "_compaction", fail)
    for later in ("_windows", "_points_to", "_tuned", "_allocation", "_virtual_calls"):
        monkeypatch.setattr(systems, later, lambda *_: Figure("work", "measure", 2, "×", 3))
    assert cli.main(["bench", "systems", "--scale", "quick", "-o", str(tmp_path)]) == 1
    table = storage.load(tmp_path / "bench.csv")
    assert list(table.verdict) == ["failed"] + 5 * ["met"]
    assert table.note[0] == "no room"
    assert "compaction" in capsys.readouterr().err


def test_comparing_no_instruction_meets_no_target(monkeypatch):
    def refuse(*_):
        raise gpulab.errors.CompileError("too old")

    monkeypatch.setattr(fidelity, "has_gpu", lambda: True)
    monkeypatch.setattr(forms, "run_form", refuse)
    figure = next(fidelity.figures("quick"))
    assert figure.verdict == "unmeasured"
    assert "do not assemble" in figure.note


def test_forms_differ_only_where_ptx_specifies_the_result(on_emulator):
    for form, unspecified in [("div.u32 d32, a32, b32", 0), ("add.rn.f64 d64, a64, b64", 6)]:
        results = forms.run_form(form)
        other = results.copy()
        other[0, unspecified] ^= 1  # a division by zero, and a sum with NaN
        assert not fidelity.differ(form, results, other)
        other[0, 1] ^= 1
        assert fidelity.differ(form, results, other)


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (f'==PROF== x\n"ID","Metric Name","Metric Value"\n"0","{fidelity._SECTORS}","5,120"', 5120),
        ("==ERROR== ERR_NVGPUCTRPERM", "==ERROR== ERR_NVGPUCTRPERM"),
    ],
)
def test_nsights_count_or_its_refusal_is_passed_on(tmp_path, monkeypatch, printed, expected):
    (tmp_path / "ncu").write_text(f"#!/bin/sh\necho '{printed}'\n")
    (tmp_path / "ncu").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert fidelity.nsight_sectors("stencil", 32) == expected


def test_the_rank_correlation_of_a_case_on_paper():
    table = pd.DataFrame({"model_cycles": [1, 20, 300, 4000], "gpu_ms": [0.1, 0.3, 0.2, 9]})
    assert fidelity.rank_correlation("x", table).value == pytest.approx(1 - 6 * 2 / (4 * 15))
