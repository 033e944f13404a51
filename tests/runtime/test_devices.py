import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gpulab
from gpulab import runtime


def python(code, **environment):
    """For what happens once per process."""
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        cwd=Path(gpulab.__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def test_importing_gpulab_loads_nothing_heavy():
    heavy = {"pandas", "cupy", "numba", "llvmlite", "altair", "IPython", "cuda.bindings"}
    result = python(f"import sys, gpulab; print(sorted({heavy} & set(sys.modules)))")
    assert result.stdout == "[]\n"


def test_the_environment_chooses_the_device():
    code = "import gpulab; print(gpulab.device().name, gpulab.device().reason)"
    assert python(code, GPULAB_DEVICE="emulator").stdout == "emulator GPULAB_DEVICE chose it\n"
    assert """takes "cuda" or "emulator", not 'gpu'""" in python(code, GPULAB_DEVICE="gpu").stderr


def test_use_acts_at_once_and_a_block_undoes_it(on_emulator):
    gpulab.use(seed=3)
    assert gpulab.device().seed == 3
    with pytest.raises(KeyError), gpulab.use("emulator", seed=4) as chosen:
        assert chosen.seed == gpulab.device().seed == 4
        raise KeyError
    with gpulab.use("emulator"):
        assert gpulab.device().seed == 3


def test_a_threads_choice_is_its_own(on_emulator):
    def seeds():
        inherited = gpulab.device().seed
        gpulab.use(seed=8)
        return inherited, gpulab.device().seed

    with gpulab.use(seed=5), ThreadPoolExecutor(1) as pool:
        assert pool.submit(seeds).result() == (5, 8)
        assert gpulab.device().seed == 5


@pytest.mark.skipif("cuda" in runtime.available_devices(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_says_why_and_changes_nothing(on_emulator):
    with pytest.raises(gpulab.UnsupportedError, match=r"the GPU cannot be used: \w"):
        gpulab.use("cuda")
    assert gpulab.device() == on_emulator


@pytest.mark.parametrize("bad", [{"stack": -1}, {"stack": 1 << 20}, {"malloc_heap": 1e9}])
def test_impossible_limits_are_refused(device, bad):
    before = gpulab.limits()
    with pytest.raises(gpulab.ArgumentError, match=next(iter(bad))):
        gpulab.limits(**bad)
    assert gpulab.limits() == before


def test_the_malloc_heap_can_grow_only_before_its_first_use(device):
    code = """if True:
        import gpulab, numpy as np
        print(gpulab.limits())
        gpulab.limits(malloc_heap=64 << 20)
        got = np.zeros(1, bool)
        code = "__global__ void k(bool* got) { *got = malloc(16 << 20); }"
        gpulab.RawKernel(code, "k")(1, 1, (got,))
        try:
            gpulab.limits(malloc_heap=1 << 20)
        except gpulab.ArgumentError:
            print(got[0], gpulab.limits().malloc_heap >> 20)"""
    result = python(code, GPULAB_DEVICE=device.name)
    assert result.stdout == "Limits(stack=1024, malloc_heap=8388608)\nTrue 64\n", result.stderr
