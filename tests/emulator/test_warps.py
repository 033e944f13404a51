"""Collectives, barriers and atomics."""

import numpy as np
import pytest

import gpulab

pytestmark = pytest.mark.usefixtures("device")
LANE = np.arange(32)


def run(kernel, threads=32, blocks=1, dtype="u4", size=None):
    out = np.zeros(size or threads * blocks, dtype)
    kernel((blocks,), (threads,), (out,))
    return out


def test_a_shuffle_sum_leaves_496_in_lane_0(kernel):
    total = kernel("""__global__ void k(unsigned* out) {
        unsigned v = T;
        for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
        out[T] = v; }""")
    assert run(total)[0] == 496


@pytest.mark.parametrize("width", [1, 2, 8, 32])
def test_shuffles_keep_within_their_segments(kernel, width):
    shuffles = kernel("""__global__ void k(int* out, const int* d, int w) {
        out[T] = __shfl_sync(~0u, T, d[T], w);
        out[32 + T] = __shfl_up_sync(~0u, T, d[T], w);
        out[64 + T] = __shfl_down_sync(~0u, T, d[T], w);
        out[96 + T] = __shfl_xor_sync(~0u, T, d[T], w); }""")
    start = LANE // width * width
    for seed in range(5):
        d, out = (
            np.random.default_rng(seed).integers(0, 4 + 7 * seed, 32, "i4"),
            np.zeros(128, "i4"),
        )
        shuffles((1,), (32,), (out, d, width))
        index, up, down, butterfly = out.reshape(4, 32)
        assert (index == start + d % width).all()
        assert (up == np.where(LANE - d >= start, LANE - d, LANE)).all()
        assert (down == np.where(LANE + d < start + width, LANE + d, LANE)).all()
        assert (butterfly == np.where(LANE ^ d < start + width, LANE ^ d, LANE)).all()


def test_votes_and_matches_in_two_halves_of_a_warp(kernel):
    votes = kernel("""__global__ void k(unsigned* out) {
        unsigned half = T < 16 ? 0xFFFF : 0xFFFF0000; int same;
        out[T] = __ballot_sync(half, T % 3 == 0);
        out[32 + T] = __all_sync(half, T < 20) + 2 * __any_sync(half, T == 20)
            + 4 * __uni_sync(half, T > 18);
        out[64 + T] = __match_any_sync(half, (unsigned long long)(T % 4) << 40);
        out[96 + T] = __match_all_sync(half, T / 20, &same) + same; }""")
    ballot, flags, any_match, all_match = run(votes, size=128).reshape(4, 32)
    half = np.where(LANE < 16, 0xFFFF, 0xFFFF0000)
    assert (ballot == 0x49249249 & half).all()
    assert (flags == np.where(LANE < 16, 5, 2)).all()
    assert (any_match == 0x11111111 << LANE % 4 & half).all()
    assert (all_match == np.where(LANE < 16, 0x10000, 0)).all()


@pytest.mark.parametrize(
    ("form", "fold", "dtype"),
    [
        ("add.s32", np.add, "i4"),
        ("min.s32", np.minimum, "i4"),
        ("max.s32", np.maximum, "i4"),
        ("min.u32", np.minimum, "u4"),
        ("max.u32", np.maximum, "u4"),
        ("and.b32", np.bitwise_and, "u4"),
        ("or.b32", np.bitwise_or, "u4"),
        ("xor.b32", np.bitwise_xor, "u4"),
    ],
)
@pytest.mark.usefixtures("on_emulator")
def test_warp_reductions(ptx_kernel, form, fold, dtype):
    values = np.random.default_rng(1).integers(-(2**31), 2**31, 5).astype(dtype)
    expected = fold.reduce(values, dtype=dtype)
    body = f"ld.u32 %r1, [%out]; redux.sync.{form} %r1, %r1, 31; st.u32 [%out], %r1;"
    ptx_kernel(body, target="sm_80")((1,), (5,), (values,))
    assert (values == expected).all()


@pytest.mark.parametrize("members", ["-1", "%r8"])
@pytest.mark.parametrize("negation", ["", "!"])
def test_votes_and_a_shuffle_in_place_of_whole_warps(ptx_kernel, members, negation):
    holds = f"{negation}%p1, {members}"
    votes = ptx_kernel(f"""
        mov.u32 %r8, -1; setp.lt.u32 %p1, %t, 37; vote.sync.ballot.b32 %r1, {holds};
        vote.sync.all.pred %p2, {holds}; vote.sync.any.pred %p3, {holds};
        vote.sync.uni.pred %p1, {holds}; st.u32 [%out], %r1;
        selp.u32 %r1, 1, 0, %p2; @%p3 add.u32 %r1, %r1, 2; @%p1 add.u32 %r1, %r1, 4;
        st.u32 [%out+384], %r1;
        shfl.sync.bfly.b32 %t, %t, 21, 31, {members}; st.u32 [%out+768], %t; ret;""")
    ballots, flags, partners = run(votes, threads=96, size=288).reshape(3, 3, 32)
    expected = np.array([[0xFFFFFFFF, 7], [31, 2], [0, 4]])
    if negation:
        expected = np.array([[0, 4], [0xFFFFFFE0, 2], [0xFFFFFFFF, 7]])
    assert (ballots == expected[:, :1]).all() and (flags == expected[:, 1:]).all()
    assert (partners.ravel() == np.arange(96) ^ 21).all()


def test_lanes_may_meet_at_different_instructions(ptx_kernel):
    swap = ptx_kernel("""
        and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 1; @%p1 bra ODD;
        add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r3|%p2, %r2, 1, 31, -1; st.u32 [%out], %r3; ret;
        ODD: shfl.sync.bfly.b32 %r4, %t, 1, 31, -1; st.u32 [%out], %r4; ret;""")
    assert (run(swap) == (LANE ^ 1) + 100 * (LANE % 2)).all()


def test_barriers_count_and_threads_that_left_early_are_not_awaited(kernel):
    count = kernel("""__global__ void k(unsigned* out) {
        if (T >= 70) return;
        out[T] = __syncthreads_count(T % 7 == 0) + 100 * !!__syncthreads_and(T < 70)
            + 200 * !!__syncthreads_and(T) + 1000 * !!__syncthreads_or(T == 69); }""")
    assert run(count, 128).tolist() == [1110] * 70 + [0] * 58


def test_a_named_barrier_hands_data_from_one_warp_to_another(kernel):
    relay = kernel("""__global__ void k(unsigned* out) {
        __shared__ unsigned box[32];
        if (T < 32) { box[T] = T + 1; asm volatile("barrier.arrive 1, 64;" ::: "memory"); }
        else if (T < 64) {
            asm volatile("barrier.sync 1, 64;" ::: "memory"); out[T - 32] = box[T - 32]; } }""")
    assert (run(relay, 96, size=32) == LANE + 1).all()
    with gpulab.use("emulator"), gpulab.sanitize():
        run(relay, 96)


def test_64_threads_take_each_ticket_once(kernel):
    tickets = kernel("__global__ void k(unsigned* out) { out[T] = atomicAdd(&out[64], 1); }")
    assert sorted(run(tickets, 64, size=65)) == list(range(65))


@pytest.mark.parametrize("space", ["global", "shared", "generic"])
def test_atomics_in_each_space(kernel, space):
    place = {"global": "out", "shared": "tile", "generic": "(out[15] ? out : tile)"}[space]
    atomics = kernel(f"""__global__ void k(int* out) {{
        __shared__ __align__(8) int tile[12];
        if (T < 12) tile[T] = 0;
        __syncthreads();
        int* p = {place}; int t = T;
        atomicSub(p, t); atomicMin(p + 1, 5 - t); atomicMax(p + 2, t); atomicOr(p + 3, 1 << t % 9);
        atomicXor(p + 4, t * t); atomicInc((unsigned*)p + 5, 6); atomicDec((unsigned*)p + 6, 6);
        atomicAdd((float*)p + 7, 0.5f); atomicAdd((double*)(p + 8), 0.25);
        for (int old = 0, seen; (seen = atomicCAS(p + 10, old, old + 3)) != old;) old = seen;
        __syncthreads();
        if (T < 12) out[T] = p[T]; }}""")
    out, t = run(atomics, 100, dtype="i4", size=16), np.arange(100)
    xor = np.bitwise_xor.reduce(t * t)
    assert out[:7].tolist() == [-4950, -94, 99, 511, xor, 100 % 7, -100 % 7]
    assert (out.view("f4")[7], out.view("f8")[4], out[10]) == (50, 25, 300)


def test_three_dimensional_grids_number_their_threads_along_x_first(kernel):
    where = kernel("""__global__ void k(int* out) {
        int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        out[block * blockDim.x * blockDim.y * blockDim.z + thread] += 100 * gridDim.z + lane; }""")
    out = np.zeros((24, 105), "i4")
    where((2, 3, 4), (7, 5, 3), (out,))
    assert (out == 400 + np.arange(105) % 32).all()


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("eq", np.equal),
        ("lt", np.less),
        ("le", np.less_equal),
        ("gt", np.greater),
        ("ge", np.greater_equal),
    ],
)
def test_lane_masks(ptx_kernel, name, holds):
    masks = run(ptx_kernel(f"mov.u32 %r1, %lanemask_{name}; st.u32 [%out], %r1;"))
    assert (masks == holds(LANE, LANE[:, None]) @ (1 << LANE)).all()
