import numpy as np
import pytest

import gpulab
from gpulab import primitives, runtime
from gpulab.primitives import scan, sorting


def kernel(code, name):
    return gpulab.RawKernel(code, name, options=(f"-I{runtime.library.PACKAGE}",))


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 70_000])
def test_exclusive_sum_equals_numpy(device, count):
    values = np.random.default_rng(count).integers(-(2**40), 2**40, count)
    sums = gpulab.asnumpy(primitives.exclusive_sum(gpulab.asarray(values)))
    np.testing.assert_array_equal(sums, np.r_[0, np.cumsum(values)])


@pytest.mark.parametrize(("count", "bits"), [(0, 8), (1, 64), (33, 3), (2049, 64), (9000, 12)])
def test_sort_is_stable(device, count, bits):
    keys = np.random.default_rng(count).integers(2**bits, size=count, dtype=np.uint64)
    in_order, order = map(gpulab.asnumpy, primitives.sort(gpulab.asarray(keys), bits))
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"))
    np.testing.assert_array_equal(in_order, np.sort(keys))


def test_sort_and_scan_have_no_races(on_emulator):
    keys = np.arange(3000, dtype=np.uint64)[::-1]
    with gpulab.sanitize(strict=True):
        in_order, _ = primitives.sort(gpulab.asarray(keys), 12)
    assert gpulab.asnumpy(in_order).tolist() == list(range(3000))


def test_the_largest_key_is_not_lost_among_the_filling_of_a_tile(device):
    keys = np.array([2**64 - 1, 0] * 150, np.uint64)
    order = gpulab.asnumpy(primitives.sort(gpulab.asarray(keys))[1])
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"))


def test_sort_writes_its_keys_in_runs(on_emulator):
    keys = np.random.default_rng(0).integers(256, size=8192, dtype=np.uint64)
    with gpulab.profile() as profile:
        primitives.sort(gpulab.asarray(keys), 8)
    moving = profile.launches.set_index("kernel").loc["move_keys"]
    assert moving["global_store_sectors"] < 12 * moving["global_store_requests"]  # 32 if scattered


def test_the_kernels_assemble(assembles):
    assembles(runtime.load("primitives/scan.cu", {"TILE": scan.TILE}))
    assembles(runtime.load("primitives/sort.cu", {"TILE": sorting.TILE}))


COLLECTIVES = """
#include "primitives/groups.cuh"
template <class Group> __device__ void collect(const int* values, int* out) {
    Group group;
    const int value = values[threadIdx.x];
    const auto odd = group.ballot(value % 2);
    const int answers[] = {group.scan(value).before, group.scan(value).total,
                           odd.count_below(group.rank()), odd.first(), group.broadcast(value, 5)};
    for (int i = 0; i < 5; ++i) out[i * blockDim.x + threadIdx.x] = answers[i];
}
__global__ void warp(const int* values, int* out) { collect<gpulab::Warp>(values, out); }
__global__ void block(const int* values, int* out) { collect<gpulab::Block<96>>(values, out); }
"""


@pytest.mark.parametrize(("group", "size"), [("warp", 32), ("block", 96)])
def test_collectives_equal_numpy(device, group, size):
    values = np.random.default_rng(0).integers(100, size=size, dtype=np.int32)
    out = np.zeros((5, size), np.int32)
    kernel(COLLECTIVES, group)(1, size, (values, out))
    odd = values % 2
    expected = [values.cumsum() - values, values.sum(), odd.cumsum() - odd, odd.argmax(), values[5]]
    np.testing.assert_array_equal(out, np.broadcast_arrays(*expected))


DRAW = """
#include "primitives/random.cuh"
__global__ void draw(unsigned long long* first, float* uniform, unsigned* die) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0) *first = gpulab::Random(0).bits();
    gpulab::Random random(7, blockIdx.x, threadIdx.x);
    uniform[i] = random.uniform(), die[i] = random.below(6);
}"""


def test_random_numbers_are_splitmix64_and_neighbouring_streams_are_even(device):
    first, count = np.zeros(1, np.uint64), 60 * 100
    uniform, die = np.zeros(count, np.float32), np.zeros(count, np.uint32)
    kernel(DRAW, "draw")(60, 100, (first, uniform, die))
    assert first[0] == 0xE220A8397B1DCDAF
    cells = np.bincount((uniform * 4).astype(int) * 6 + die)
    assert len(cells) == 24
    assert np.abs(cells - 250).max() < 4 * np.sqrt(250)
