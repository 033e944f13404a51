"""The seed decides the interleaving, and nothing else does."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpulab

pytestmark = pytest.mark.usefixtures("on_emulator")
TICKETS = """__global__ void k(int* a) {
    for (int i = 0; i < 4; ++i) { int ticket = atomicAdd(a, 1); a[1 + ticket] = I; } }"""


def tickets(kernel, seed, observer=contextlib.nullcontext):
    out = np.zeros(1 + 4 * 2048, "i4")
    with gpulab.use("emulator", seed=seed), observer() as observed:
        kernel(TICKETS)((16,), (128,), (out,))
    assert (np.bincount(out[1:]) == 4).all()
    return out.tobytes(), observed


def test_a_seed_repeats_its_results_and_counters_and_others_differ(kernel):
    first, profile = tickets(kernel, 3, gpulab.profile)
    unrelated = [gpulab.zeros(n, "i4") for n in range(5)]
    again, profile_again = tickets(kernel, 3, gpulab.profile)
    assert first == again and unrelated
    assert profile.launches.equals(profile_again.launches)
    assert len({tickets(kernel, seed)[0] for seed in range(10)}) == 10


@pytest.mark.parametrize("observer", [gpulab.profile, gpulab.sanitize, gpulab.trace])
def test_observing_a_launch_does_not_change_its_schedule(kernel, observer):
    assert tickets(kernel, 5, observer)[0] == tickets(kernel, 5)[0]


def test_an_unsynchronised_counter_loses_updates_within_and_between_warps(kernel):
    count = kernel("__global__ void k(int* n) { *n += 1; }")

    def total(blocks, threads, seed):
        n = np.zeros(1, "i4")
        with gpulab.use("emulator", seed=seed):
            count((blocks,), (threads,), (n,))
        return n[0]

    assert total(1, 32, 0) == 1
    totals = {total(200, 1, seed) for seed in range(5)}
    assert len(totals) > 1 and max(totals) < 200


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "wait",
    [
        "while (atomicCAS(a, 0, 1)) {}",
        "while (atomicExch(a, 1)) __nanosleep(20);",
        "do { while (*(volatile int*)a) {} } while (atomicOr(a, 1));",
    ],
)
def test_a_spin_lock_taken_by_all_lanes_finishes(kernel, wait, seed):
    locked = kernel(f"""__global__ void k(int* a) {{
        {wait}
        __threadfence(); *(volatile int*)(a + 1) += 1; __threadfence(); atomicExch(a, 0); }}""")
    a = np.zeros(2, "i4")
    with gpulab.use("emulator", seed=seed):
        locked((2,), (64,), (a,))
    assert a.tolist() == [0, 128]


def test_lanes_that_spin_through_a_call_yield_as_soon_as_others(kernel):
    locked = kernel("""__device__ __noinline__ int take(int* lock) { return atomicCAS(lock, 0, 1); }
        __global__ void k(int* a) { while (take(a)) {} atomicAdd(a + 1, 1); atomicExch(a, 0); }""")
    a = np.zeros(2, "i4")
    with gpulab.profile() as p:
        locked(1, 32, (a,))
    assert a.tolist() == [0, 32]
    assert p.launches["atomics"].item() < 32 * 32 * 50


def test_waiting_on_the_clock_ends(kernel):
    wait = kernel("""__global__ void k(long long* a) {
        long long start = clock64(), now;
        while ((now = clock64()) - start < 1000) {}
        a[T] = now - start; }""")
    a = np.zeros(64, "i8")
    wait((1,), (64,), (a,))
    assert (a >= 1000).all()


def test_threads_of_python_can_share_the_emulator(kernel):
    fill = kernel("__global__ void k(int* a, int v) { a[I] = v; }")

    def work(value):
        array = gpulab.empty(1 << 14, "i4")
        fill((64,), (256,), (array, value))
        return set(gpulab.asnumpy(array).tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [{value} for value in range(40)]
