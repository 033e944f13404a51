"""What the layouts and the allocator cost, in counters."""

import numpy as np
import pytest

import gpulab
from gpulab.heap import Array, Heap, Object


class Sample(Object):
    values: Array[np.float32, 8]


class Item(Object):
    words: Array[np.int64, 8]


CODE = """\
__device__ void read(Ref<Sample> s, int* negative) { if (s->values[3] < 0) *negative = 1; }
__device__ void make_one(int) { make<Sample>(); }
__device__ void drop(Ref<Sample> sample) { destroy(sample); }
"""


@pytest.mark.parametrize(("layout", "sectors"), [("soa", 4), ("aos", 32)])
def test_a_four_byte_field_of_full_blocks_takes_4_sectors_or_32(on_emulator, layout, sectors):
    heap = Heap([Sample], CODE, size=1 << 20, layout=layout)
    heap.parallel_new(Sample, 64 * 100)
    with gpulab.profile() as profile:
        heap.parallel_do(Sample, "read", np.zeros(1, np.int32))
    (line,) = profile.lines.query("file == 'heap.cu' and global_load_requests > 0").itertuples()
    assert (line.global_load_requests, line.global_load_sectors) == (200, 200 * sectors)


def test_coalescing_cuts_the_atomics_on_masks_tenfold(on_emulator):
    atomics = {}
    for coalesce in (True, False):
        heap = Heap([Sample], CODE, size=1 << 20, coalesce=coalesce, count_events=True)
        heap.parallel_for(4096, "make_one")
        making = heap.events()["mask_atomics"]
        heap.parallel_do(Sample, "drop")
        atomics[coalesce] = np.array([making, heap.events()["mask_atomics"] - making])
    assert (atomics[False] >= 10 * atomics[True]).all()


def test_warps_that_all_allocate_at_once_stop_chasing_the_same_blocks(on_emulator):
    for seed in range(6):
        with gpulab.use(seed=seed):
            heap = Heap([Sample], CODE, size=1 << 20, count_events=True)
            heap.parallel_for(32 * 256, "make_one")
        assert heap.events()["retries"] < 12 * 256
        assert heap.fragmentation() < 0.3


def test_the_work_grows_in_proportion_to_the_objects(on_emulator):
    instructions = []
    for count in (50_000, 500_000):
        heap = Heap([Sample], CODE)
        with gpulab.profile() as profile:
            heap.parallel_for(count, "make_one")
            heap.parallel_do(Sample, "drop")
        instructions.append(profile.launches["warp_instructions"].sum())
        assert heap.blocks().empty
    assert 7 < instructions[1] / instructions[0] < 13


@pytest.mark.parametrize("layout", ["soa", "aos"])
def test_96_percent_of_a_64_mib_heap_is_usable(device, layout):
    code = "__device__ void fill(int) { while (try_make<Item>()) {} }"
    heap = Heap([Item], code, size=64 << 20, layout=layout)
    heap.parallel_for(2048, "fill")
    assert 64 * heap.blocks()["objects"].sum() >= 0.96 * (64 << 20)
    storage = heap._storage
    assert storage.blocks.nbytes + storage.bitmaps.nbytes + storage.list.nbytes <= 64 << 20
