"""The lock-free protocol: under stress, when full, and with its fences taken out."""

import collections
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import gpulab
from gpulab.heap import Array, Heap, Object, storage


class Thing(Object, abstract=True):
    owner: np.int64


class Small(Thing):
    pass


class Medium(Thing):
    rest: Array[np.int64, 4]


class Half(Thing):
    rest: Array[np.int64, 31]


class Whole(Thing):
    rest: Array[np.int64, 63]


KINDS = [Small, Medium, Half, Whole]


def heap_of(blocks, **options):
    heap = Heap(
        KINDS, path=Path(__file__).with_name("stress.cu"), size=600 * blocks + 400, **options
    )
    assert heap.block_count >= blocks
    return heap


def churn(heap, seed, grid=24, block=4, rounds=24):
    """Few lanes in many warps give the most interleavings for the least work."""
    held, counts = np.zeros(grid * block, np.uint64), np.zeros((grid * block, 4), np.int32)
    heap.get_function("churn")(grid, block, (held, rounds, seed, counts))
    made, destroyed, refused, stolen = counts.sum(axis=0)
    things = heap.objects(Thing)
    assert stolen == 0
    assert len(things) == made - destroyed
    assert dict(zip(things["ref"], things["owner"], strict=True)) == {
        ref: thread + 1 for thread, ref in enumerate(held) if ref
    }
    heap.verify()
    return refused


def test_no_slot_has_two_owners_and_none_is_lost_on_200_schedules(device):
    events, refused = collections.Counter(), 0
    for seed in range(200):
        with gpulab.use(seed=seed):
            heap = heap_of(16, count_events=True, coalesce=seed % 4 != 3, rotate=seed % 8 != 1)
            refused += churn(heap, seed, block=32 if seed % 10 == 0 else 4)
            events.update(heap.events())
            heap.parallel_do(Thing, "drop")
            heap.verify()
            assert heap.blocks().empty
    assert [heap.capacity(kind) for kind in KINDS] == [64, 12, 2, 1]
    assert refused > 1000, "the heap should have been nearly full"
    assert min(events["rollbacks"], events["failed_invalidations"]) >= 20, events


@pytest.mark.parametrize("layout", ["soa", "aos", "malloc"])
def test_sanitize_is_silent_on_the_allocator(on_emulator, layout):
    events = collections.Counter()
    for seed in range(8):
        with gpulab.use(seed=seed), gpulab.sanitize(strict=True):
            heap = heap_of(16, layout=layout, count_events=True)
            churn(heap, seed, block=16 if seed == 0 else 4)
            events.update(heap.events())
    assert events["rollbacks"] and events["failed_invalidations"]


@pytest.mark.parametrize(
    ("fence", "lines"), [("// publish:", r"allocator\.cuh"), ("// retire:", r"stress\.cu")]
)
def test_sanitize_reports_a_race_when_a_fence_is_taken_out(
    on_emulator, fence, lines, tmp_path, monkeypatch
):
    folder = shutil.copytree(storage.DEVICE_CODE, tmp_path / "device")
    text = (folder / "allocator.cuh").read_text()
    assert text.count(f"__threadfence();  {fence}") == 1
    (folder / "allocator.cuh").write_text(text.replace(f"__threadfence();  {fence}", fence))
    monkeypatch.setattr("gpulab.heap.program.PROGRAM", folder / "program.cu")
    with pytest.raises(gpulab.KernelError, match=f"(?is)race.*{lines}"), gpulab.sanitize():
        churn(heap_of(16), seed=0)


@pytest.mark.parametrize("kinds", [1, 2, 4])
def test_null_comes_only_when_no_room_is_left(device, kinds):
    for seed in range(5):
        with gpulab.use(seed=seed):
            heap, made = heap_of(150, coalesce=seed != 4), np.zeros(700, np.int32)
            heap.parallel_for(made.size, "fill", kinds, made)
            blocks = heap.blocks()
            assert len(blocks) == heap.block_count
            assert (blocks["objects"] == blocks["capacity"]).all()
            assert blocks["objects"].sum() == made.sum()
            heap.verify()


def test_a_full_heap_has_room_again_for_each_thread_that_destroys(device):
    for seed in range(10):
        with gpulab.use(seed=seed):
            heap = heap_of(20)
            held = np.zeros(12 * heap.block_count, np.uint64)
            heap.parallel_for(held.size, "make_one", held)
            heap.parallel_for(held.size, "replace", held, 4)  # raises at the first null
            assert sorted(heap.objects(Thing)["owner"]) == list(range(held.size))
            heap.verify()


@pytest.mark.parametrize("layout", ["soa", "malloc"])
def test_a_full_heap_says_how_much_was_asked_and_keeps_its_objects(device, layout):
    heap = heap_of(10, layout=layout)
    held = np.zeros(12 * heap.block_count + 30, np.uint64)
    with pytest.raises(
        gpulab.OutOfMemoryError, match=r"make_one .* 30 more of Medium \(1,200 bytes"
    ):
        heap.parallel_for(held.size, "make_one", held)
    assert sorted(heap.objects(Thing)["owner"]) == list(np.flatnonzero(held))
    heap.verify()
    with pytest.raises(gpulab.OutOfMemoryError, match="5 more of Small"):
        heap.parallel_new(Small, 5)
    heap.parallel_do(Thing, "drop")
    assert heap.parallel_new(Small, 5).size == len(heap.objects(Small)) == 5


def test_more_than_32_warps_for_each_multiprocessor(device):
    heap = heap_of(150 * device.multiprocessors)
    held = np.zeros(40 * 32 * device.multiprocessors, np.uint64)
    heap.parallel_for(held.size, "make_one", held)
    assert np.unique(held).size == held.size == len(heap.objects(Medium))
    assert not re.search(r"%n?(warpid|smid)", heap._program.module().ptx)
    heap.verify()
