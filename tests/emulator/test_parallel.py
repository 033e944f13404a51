"""Independent blocks run on all cores, with a result that does not depend on their number."""

import numpy as np
import pytest

import gpulab
from gpulab.emulator import parallel

pytestmark = pytest.mark.usefixtures("on_emulator")
N = 1 << 16
HEAD = "__global__ void k(int* a, int* b, int** table, long long n)"


@pytest.fixture
def run(kernel, monkeypatch):
    """`run(body, cores)` gives the array `b`, and what became of each try on all cores."""
    share_out = parallel.run_on_all_cores

    def launch(body, cores=3, seed=0, aliased=False):
        tries = []
        monkeypatch.setattr(parallel, "core_count", lambda: cores)
        monkeypatch.setattr(
            parallel, "run_on_all_cores", lambda *args: tries.append(share_out(*args)) or tries[-1]
        )
        with gpulab.use("emulator", seed=seed):
            a, b = gpulab.asarray(np.arange(N, dtype="i4")), gpulab.zeros(N, "i4")
            table = np.array([b.data.ptr], "u8")
            kernel(f"{HEAD} {{ {body} }}")((N // 128,), (128,), (b if aliased else a, b, table, 1))
            return gpulab.asnumpy(b), tries

    return launch


def test_a_gather_runs_on_all_cores(run):
    b, tries = run("const int* p = I % 2 ? a + n : a - n + 2; b[I] = p[65534 - (int)I];")
    assert (b == np.arange(N)[::-1]).all()
    assert tries == [True]


@pytest.mark.parametrize(
    "body",
    [
        "b[I] += 1;",
        "b[I] = (*table)[I ^ 200];",
        "b[I] = (a[I] % 2 ? a : *table)[I ^ 200];",
        "b[I] = (*table)[n];",
        "atomicAdd(b, 1);",
        "b[I] = clock();",
    ],
)
def test_blocks_that_could_see_each_other_stay_on_one_core(run, body):
    assert run(body)[1] == []


def test_one_array_under_two_names_stays_on_one_core(run):
    assert run("b[I] = a[I ^ 200] + 1;", aliased=True)[1] == []


def test_writes_to_one_place_are_redone_in_order(run):
    b, tries = run("b[I % 1000] = blockIdx.x;")
    assert tries == [False]
    assert (b[:1000] == [max(range(i, N, 1000)) // 128 for i in range(1000)]).all()


def test_a_race_within_blocks_depends_on_the_seed_and_not_on_the_cores(run):
    racy = "__shared__ volatile int s; s = T; b[I] = s;"
    first, second = (run(racy, cores)[0] for cores in (1, 5))
    assert (first == second).all()
    assert (first != run(racy, seed=1)[0]).any()


def test_the_first_faulty_block_is_the_one_reported(run):
    with pytest.raises(gpulab.KernelError, match=r"block \(100, 0, 0\)"):
        run("b[I] = a[blockIdx.x >= 100 ? -1 : 0];")
