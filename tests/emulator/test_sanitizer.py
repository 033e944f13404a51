"""Races and reads of unwritten memory are found, and correct synchronisation raises no alarm."""

import numpy as np
import pytest

import gpulab

pytestmark = pytest.mark.usefixtures("on_emulator")


def check(kernel, blocks, threads, seed=0, strict=False):
    out = np.zeros(1024, "i4")
    with gpulab.use("emulator", seed=seed), gpulab.sanitize(strict=strict):
        kernel((blocks,), (threads,), (out,))
    return out


def lines_of_the_race(*arguments, **options):
    with pytest.raises(gpulab.KernelError, match="race in") as error:
        check(*arguments, **options)
    return {int(part[0]) for part in str(error.value).split("kernel.cu:")[1:]}


def test_a_tree_sum_of_5_values_in_8_slots_reads_unwritten_memory(kernel):
    tree = kernel("""__global__ void k(int* out) {
        __shared__ int s[8];
        if (T < 5) s[T] = T;
        for (int d = 4; d; d /= 2) { __syncthreads(); if (T < d) s[T] += s[T + d]; }
        if (T == 0) *out = s[0]; }""")
    with pytest.raises(gpulab.KernelError, match=r"(?s)unwritten.*byte 20 of shared.*cu:4.*\(1, 0"):
        check(tree, 1, 8)


@pytest.mark.parametrize(
    "source", ["a", "(int*)malloc(8)", "local"], ids=["empty", "malloc", "local"]
)
def test_unwritten_memory_elsewhere(kernel, source):
    read = kernel(f"""__global__ void k(int* a, int written, int wanted) {{
        int local[2]; volatile int* p = {source}; p[written] = 1; a[2] = p[wanted]; }}""")
    with gpulab.sanitize():
        read((1,), (1,), (gpulab.empty(3, "i4"), 1, 1))
        with pytest.raises(gpulab.KernelError, match="unwritten"):
            read((1,), (1,), (gpulab.empty(3, "i4"), 0, 1))


TILES = """__global__ void k(int* out) {{
    __shared__ int a[64], b[64]; int sum = 0;
    for (int tile = 0; tile < out[1000] + 3; ++tile) {{
        a[T] = tile; b[T] = T;
        __syncthreads();
        sum += a[63 - T] * b[T ^ 1];
        {} }}
    out[I] = sum; }}"""


@pytest.mark.parametrize("seed", range(3))
def test_tiles_need_a_barrier_at_the_end_of_the_loop(kernel, seed):
    assert lines_of_the_race(kernel(TILES.format("")), 2, 64, seed) == {4, 6}
    assert check(kernel(TILES.format("__syncthreads();")), 2, 64, seed)[0] == 3


@pytest.mark.parametrize(
    ("sync", "partner", "races"),
    [
        ("", 1, True),
        ("__syncwarp();", 1, False),
        ("__syncwarp();", 32, True),
        ("__syncwarp(T & 16 ? 0xFFFF0000 : 0xFFFF);", 1, False),
        ("__syncwarp(T & 16 ? 0xFFFF0000 : 0xFFFF);", 16, True),
        ("__syncthreads();", 32, False),
        ("__syncthreads();", 64, True),
        ("__threadfence();", 1, True),
    ],
)
def test_each_kind_of_meeting_orders_its_own_threads_only(kernel, sync, partner, races):
    exchange = kernel(f"""__global__ void k(int* a) {{
        a[I] = 1;
        {sync}
        a[512 + I] = a[I ^ {partner}]; }}""")
    if races:
        assert lines_of_the_race(exchange, 2, 64) == {2, 4}
    else:
        assert check(exchange, 2, 64)[512:640].all()


HAND_OVER = """__global__ void k(int* a) {{
    if (I == 0) {{ a[1] = 42;
        {}; atomicExch(a, 1); }}
    if (I == 64) {{ while (!atomicAdd(a, 0)) {{}} {};
        a[2] = a[1]; }} }}"""


@pytest.mark.parametrize("seed", range(3))
def test_a_hand_over_needs_its_fence(kernel, seed):
    def hand_over(writer, reader):
        return kernel(HAND_OVER.format(writer, reader))

    fence, block_fence = "__threadfence()", "__threadfence_block()"
    assert check(hand_over(fence, fence), 2, 64, seed, strict=True)[2] == 42
    assert check(hand_over(block_fence, block_fence), 1, 128, seed, strict=True)[2] == 42
    assert check(hand_over(fence, ""), 2, 64, seed)[2] == 42
    assert lines_of_the_race(hand_over("", ""), 2, 64, seed) == {2, 5}
    assert lines_of_the_race(hand_over("", fence), 2, 64, seed) == {2, 5}
    assert lines_of_the_race(hand_over(block_fence, fence), 2, 64, seed) == {2, 5}
    assert lines_of_the_race(hand_over(fence, ""), 2, 64, seed, strict=True) == {2, 5}


def test_release_and_acquire_order_a_hand_over(kernel):
    flag = kernel("""__global__ void k(int* a) {
        if (I == 0) { a[1] = 42; asm volatile("st.release.gpu.b32 [%0], 1;" :: "l"(a) : "memory"); }
        if (I == 32) {
            for (int set = 0; !set;)
                asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(set) : "l"(a) : "memory");
            a[2] = a[1]; } }""")
    assert check(flag, 2, 32, strict=True)[2] == 42


def test_the_last_block_may_read_what_all_others_wrote(kernel):
    last = kernel("""__global__ void k(int* a) {
        __shared__ bool is_last;
        a[2 + I] = 1;
        __syncthreads();
        if (T == 0) {
            __threadfence(); is_last = atomicAdd(a, 1) == gridDim.x - 1; __threadfence(); }
        __syncthreads();
        if (is_last) for (int i = T; i < 960; i += 64) atomicAdd(a + 1, a[2 + i]); }""")
    assert check(last, 15, 64, strict=True)[1] == 960


def test_a_lock_orders_its_holders(kernel):
    locked = kernel("""__global__ void k(int* a) {
        while (atomicCAS(a, 0, 1)) {}
        __threadfence(); a[1] += 1; __threadfence();
        atomicExch(a, 0); }""")
    assert check(locked, 4, 64, strict=True)[1] == 256


def test_neighbouring_bytes_do_not_race_but_a_plain_write_and_an_atomic_do(kernel):
    assert (
        check(kernel("__global__ void k(int* a) { ((char*)a)[I] = 1; }"), 2, 64)[31] == 0x01010101
    )
    reset = kernel("""__global__ void k(int* a) { if (I == 0) *a = 0;
        atomicAdd(a, 1); }""")
    assert lines_of_the_race(reset, 2, 32) == {1, 2}


def test_blocks_that_follow_each_other_do_not_share_their_shared_memory(kernel):
    stale = kernel("""__global__ void k(int* a) {
        __shared__ volatile int s[32];
        if (blockIdx.x != a[0] + 999) s[T ^ blockIdx.x % 32] = 1;
        __syncthreads();
        if (s[T] == 0) a[1] = 1; }""")
    check(stale, 999, 32)
    with pytest.raises(gpulab.KernelError, match=r"(?s)unwritten.*block \(999"):
        check(stale, 1000, 32)


@pytest.mark.parametrize("options", [(), ("-G",)])
def test_copying_a_struct_reads_its_members_but_not_its_padding(kernel, options):
    code = """struct Pair {{ int key; double value; }};
        __global__ void k(int* out) {{
        __shared__ Pair s[32];
        s[T].key = T; {}
        __syncthreads();
        ((Pair*)out)[T] = s[31 - T]; }}"""
    assert check(kernel(code.format("s[T].value = 1;"), *options), 1, 32)[0] == 31
    with pytest.raises(gpulab.KernelError, match="unwritten"):
        check(kernel(code.format("if (T) s[T].value = 1;"), *options), 1, 32)
