"""How well the emulator matches the GPU in use: instructions, sectors and the cost model."""

import csv
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpulab import runtime
from gpulab.errors import CompileError
from gpulab.experiments import registry, running
from gpulab.experiments.bench import forms, workloads
from gpulab.experiments.bench.figures import NEEDS_A_GPU, Figure, attempt, has_gpu
from gpulab.runtime import devices

_SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
_LAUNCH = "from gpulab.experiments.bench import workloads; workloads.{}({}).launch()"
_INFINITIES = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23, "f64": 0x7FF << 52}
# Counters come from the emulator, so the experiments could take long even beside a GPU.
_EXPERIMENT_SECONDS = 240
_CORRELATION = "rank correlation of model and time"


def figures(scale: str) -> Iterator[Figure]:
    is_quick = scale == "quick"
    yield attempt("instructions", _instructions, forms.FORMS[::50] if is_quick else forms.FORMS)
    for make in (workloads.stencil, workloads.traversal, workloads.matrix_product):
        yield attempt(make.__name__, _sectors, make.__name__, workloads.SIZES[make][0])
    deadline = time.monotonic() + _EXPERIMENT_SECONDS
    for name in registry.names()[: 1 if is_quick else None]:
        if time.monotonic() > deadline:
            yield Figure(name, _CORRELATION, None, "", at_least=0.8, note="no time was left")
        elif figure := attempt(name, _experiment, name, is_quick):
            yield figure


def _experiment(name: str, is_quick: bool) -> Figure | None:
    """None for an experiment that has no times."""
    table = running.run(name)
    if not {"model_cycles", "gpu_ms"} <= set(table):
        return None
    return rank_correlation(name, table if is_quick else running.run(name, scale="laptop"))


def _instructions(chosen: list[str]) -> Figure:
    exact = [form for form in chosen if not re.search(r"\.(approx|full)", form)]
    target = f"sm_{min(90, int(devices.backend().architecture[3:]))}"
    compared, differing = 0, []
    for form in exact:
        try:
            found = forms.run_form(form, target)
        except CompileError:  # The form needs a later GPU.
            continue
        with runtime.use("emulator"):
            emulated = forms.run_form(form, target)
        compared += 1
        if differ(form, found, emulated):
            differing.append(form.split()[0])
    value = len(differing) if compared else None
    note = f"of {compared}: {', '.join(differing) or 'none'}"
    if compared < len(exact):
        note += f"; {len(exact) - compared} more do not assemble for {target}"
    work, measure = "instructions", "forms whose results differ"
    if not has_gpu():
        return Figure(work, measure, None, "forms", 0, note=NEEDS_A_GPU)
    return Figure(work, measure, value, "forms", 0, note=note)


def differ(form: str, first: NDArray[np.uint64], second: NDArray[np.uint64]) -> bool:
    """Leaving out what PTX does not specify: division by zero, long fields, the bits of a NaN."""
    _, b, c, e = forms.inputs_for(form)
    unequal = first != second
    if re.match(r"(div|rem)\.[us]", form):
        unequal &= b != 0
    if form.startswith(("bfe", "bfi")):
        unequal &= np.maximum(c, b if form.startswith("bfe") else e) <= 255
    result = re.search(r"\.(b?f|[bus])(\d+)", form)
    if result and "x2" not in form and (infinity := _INFINITIES.get(result[1] + result[2])):
        magnitude = (1 << int(result[2]) - 1) - 1
        unequal &= np.minimum(first & magnitude, second & magnitude) <= infinity
    return bool(unequal.any())


def _sectors(name: str, size: int) -> Figure:
    work = getattr(workloads, name)(size)
    with runtime.use("emulator"), runtime.profile() as profile:
        work.launch()
    work.check("the emulator")
    ours = int(profile.launches["global_load_sectors"].sum())
    theirs = nsight_sectors(name, size) if has_gpu() else NEEDS_A_GPU
    measure = "load sectors over Nsight Compute's"
    if isinstance(theirs, str):
        return Figure(name, measure, None, "×", note=theirs)
    return Figure(name, measure, ours / theirs, "×", note=f"{ours:,} against {theirs:,.0f}")


def nsight_sectors(name: str, size: int) -> float | str:
    """The count, or why there is none. Many machines do not permit reading the counters."""
    if not (ncu := shutil.which("ncu")):
        return "ncu is not installed"
    flags = ["--csv", "--print-units", "base", "--metrics", _SECTORS, "--kernel-name", name]
    run = subprocess.run(
        [ncu, *flags, sys.executable, "-c", _LAUNCH.format(name, size)],
        env=os.environ | {"GPULAB_DEVICE": "cuda", "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    lines = (run.stdout + run.stderr).splitlines()
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        count = row.get("Metric Value", "").replace(",", "")
        if row.get("Metric Name") == _SECTORS and re.fullmatch(r"[1-9][\d.]*", count):
            return float(count)
    return next((line for line in lines if "ERROR" in line), "ncu gave no count")


def rank_correlation(name: str, table: pd.DataFrame) -> Figure:
    """Spearman's, between modelled cycles and measured time, over the rows of an experiment."""
    ranks = table[["model_cycles", "gpu_ms"]].dropna().astype(float).rank()
    if len(ranks) < 3 or ranks.nunique().min() < 2:
        note = "too few different variants" if has_gpu() else NEEDS_A_GPU
        return Figure(name, _CORRELATION, None, "", at_least=0.8, note=note)
    value = float(ranks["model_cycles"].corr(ranks["gpu_ms"]))
    return Figure(name, _CORRELATION, value, "", at_least=0.8, note=f"{len(ranks)} variants")
