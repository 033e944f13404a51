"""Compaction keeps the object graph, and meets its bounds."""

import math
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpulab
from gpulab import ArgumentError, runtime
from gpulab.heap import Array, Heap, Object, Ref
from gpulab.heap.compaction import METHODS, PHASES


class Vertex(Object, abstract=True):
    id: np.int32
    flag: np.uint8


class Leaf(Vertex):
    """Capacity 64, and no larger than its forwarding pointer."""

    weight: np.int16


class Branch(Vertex):
    value: np.float64
    children: Array[Ref[Vertex], 2]
    twin: Ref["Branch"]


class Crown(Branch):
    leaf: Ref[Leaf]


class Trunk(Vertex):
    rings: Array[np.float32, 60]
    crown: Ref[Crown]


class Boulder(Object):
    mass: Array[np.float64, 64]


CLASSES = [Leaf, Branch, Crown, Trunk]
CODE = r"""
__device__ void link(int i, const Ref<Vertex>* all, const Ref<Vertex>* picks) {
    const Ref<Vertex> vertex = all[i];
    picks += 4 * i;
    vertex->id = i;
    vertex->flag = 7 * i;
    if (auto leaf = cast<Leaf>(vertex)) leaf->weight = -i;
    if (auto branch = cast<Branch>(vertex)) {
        branch->value = i / 3.0;
        branch->children[0] = picks[0];
        branch->children[1] = i % 5 ? picks[1] : vertex;
        branch->twin = cast<Branch>(picks[2]);
    }
    if (auto crown = cast<Crown>(vertex)) crown->leaf = cast<Leaf>(picks[3]);
    if (auto trunk = cast<Trunk>(vertex)) {
        for (int r = 0; r < 60; ++r) trunk->rings[r] = i + r;
        trunk->crown = cast<Crown>(picks[3]);
    }
}
__device__ void drop(int i, const Ref<Vertex>* doomed) { destroy(doomed[i]); }
"""


def random_graph(seed=0, blocks=40, deleted=0.6, layout="soa"):
    """A heap with random holes and links, and a root array with references, nulls and repeats."""
    random = np.random.default_rng(seed)
    heap = Heap([*CLASSES, Boulder], CODE, size=2400 * blocks + 4000, layout=layout)
    made = [heap.parallel_new(cls, blocks * heap.capacity(cls)).get() for cls in CLASSES]
    refs = random.permutation(np.concatenate(made))
    doomed, kept = np.split(refs, [int(deleted * refs.size)])
    heap.parallel_for(doomed.size, "drop", doomed)
    pool = np.concatenate([kept, np.zeros(1 + kept.size // 9, np.uint64)])
    heap.parallel_for(kept.size, "link", kept, random.choice(pool, 4 * kept.size))
    return heap, heap.add_root(gpulab.asarray(random.choice(pool, (25, 2))))


def graph_of(heap, root):
    """Every field of every object, with ids in place of references."""
    ids = {0: -1} | dict(heap.objects(Vertex)[["ref", "id"]].itertuples(index=False))
    graph = {"root": [ids[ref] for ref in root.get().ravel().tolist()]}
    for cls in CLASSES:
        for name, values in heap.objects(cls).sort_values("id").items():
            is_ref = values.dtype == np.uint64
            graph[cls, name] = [ids[ref] for ref in values] if is_ref else values.tolist()
    return graph


def fills(heap, cls, factor):
    """The objects in each block, apart for candidates and others."""
    counts = heap.blocks().query(f"type == '{cls.__name__}'")["objects"]
    is_candidate = counts * (factor + 1) <= heap.capacity(cls) * factor
    return counts[is_candidate], counts[~is_candidate]


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    seed=st.integers(0, 2**32),
    blocks=st.sampled_from([40, 9, 70]),
    deleted=st.sampled_from([0.6, 0.3, 0.9, 0.99]),
    layout=st.sampled_from(["soa", "aos"]),
    cls=st.sampled_from(CLASSES),
    factor=st.sampled_from([1, 2, 3, 5, 9]),
    keep=st.sampled_from([0, 1, 16]),
    method=st.sampled_from(METHODS),
)
def test_a_random_graph_survives_and_the_bounds_hold(
    device, seed, blocks, deleted, layout, cls, factor, keep, method
):
    with gpulab.use(seed=seed):
        heap, root = random_graph(seed, blocks, deleted, layout)
        factor = min(factor, heap.capacity(cls) - 1)
        before, candidates = graph_of(heap, root), len(fills(heap, cls, factor)[0])
        used = len(heap.blocks())
        passes = heap.compact(cls, factor, keep, method=method)
        heap.verify()
        assert graph_of(heap, root) == before

        left, others = fills(heap, cls, factor)
        assert (passes["sources"] >= 2).all()
        assert len(heap.blocks()) == used - passes["sources"].sum()
        assert len(left) <= keep + 2 * factor + 1
        assert len(passes) <= math.ceil(math.log(max(candidates - keep, 1), 1 + 1 / factor))
        assert others.empty or 1 - others.mean() / heap.capacity(cls) < 1 / (factor + 1)


@pytest.mark.parametrize("method", METHODS)
def test_sanitize_is_silent_on_compaction(on_emulator, method):
    with gpulab.sanitize(strict=True):
        heap, root = random_graph(blocks=70)
        before = graph_of(heap, root)
        for cls in CLASSES:
            assert not heap.compact(cls, 1 if cls is Trunk else 3, method=method).empty
        assert graph_of(heap, root) == before
        heap.verify()


@pytest.mark.parametrize(("length", "pieces"), [(9, 9), (10, 5), (12, 3), (80, 5)])
def test_whole_objects_are_copied_in_the_widest_aligned_pieces(on_emulator, length, pieces):
    kinds = {
        size: type(f"Bytes{size}", (Object,), {"__annotations__": {"bytes": Array[np.uint8, size]}})
        for size in (9, 10, 12, 80)
    }
    code = "__device__ void drop(int i, const Ref<Bytes9>* doomed) { destroy(doomed[i]); }"
    heap, cls = Heap([*kinds.values()], code, size=1 << 16, layout="aos"), kinds[length]
    refs, random = heap.parallel_new(cls, 4 * heap.capacity(cls)).get(), np.random.default_rng(0)
    blocks = heap._storage.blocks.get().reshape(heap.block_count, -1)
    blocks[:, 64:] = random.integers(0, 256, blocks[:, 64:].shape)
    heap._storage.blocks.set(blocks.ravel())
    doomed = np.delete(refs, np.s_[::3])
    heap.parallel_for(doomed.size, "drop", doomed)
    before = sorted(heap.objects(cls).drop(columns="ref").values.tolist())
    with gpulab.profile() as profile:
        passes = heap.compact(cls, factor=1)
    assert sorted(heap.objects(cls).drop(columns="ref").values.tolist()) == before
    (copy,) = profile.launches.query("kernel == 'copy_objects'").itertuples()
    warps = 1 if length == 80 else 2  # the two sources of three large objects share one
    assert (passes["sources"].item(), copy.global_store_requests) == (2, warps * pieces)


def test_a_pass_worked_out_by_hand(device):
    heap = Heap([*CLASSES, Boulder], CODE, size=1 << 16)
    refs = heap.parallel_new(Leaf, 7 * 64).get().reshape(7, 64)
    for block, count in enumerate([30, 43, 10, 42, 42, 40, 5]):
        heap.parallel_for(64 - count, "drop", refs[block, count:])
    # Block 1 is too full. Block 0 goes into 3 and then 5, and block 2 into 4.
    passes = heap.compact(Leaf, factor=2)
    assert passes[["pass", "candidates", "sources", "moved"]].values.tolist() == [[1, 6, 2, 40]]
    after = heap.blocks().set_index("block")["objects"]
    assert after.to_dict() == {1: 43, 3: 64, 4: 52, 5: 48, 6: 5}


def test_only_fields_that_can_refer_to_the_class_are_scanned(device):
    heap, root = random_graph()
    heap.remove_root(root)
    slots = heap.blocks().groupby("type")["capacity"].sum()
    first = heap.compact(Leaf, passes=1)
    assert list(first["scanned"]) == [2 * slots["Branch"] + 3 * slots["Crown"]]


def test_the_phases_show_a_pass_and_end_like_compact(device):
    heap, root = random_graph()
    before, old_root = graph_of(heap, root), root.get()
    phases = list(heap.compact_phases(Leaf, factor=2))
    passes = random_graph()[0].compact(Leaf, factor=2)
    assert [(p.number, p.name) for p in phases] == [(n, p) for n in passes["pass"] for p in PHASES]
    assert [p.rewritten for p in phases[4::5]] == list(passes["rewritten"])
    chosen, updated = phases[0].blocks.set_index("block"), phases[3].blocks
    moves = phases[0].moves
    assert len(moves) == passes["moved"][0] == chosen.query("role == 'source'")["objects"].sum()
    assert list(chosen["group"][moves["old_block"]]) == list(chosen["group"][moves["new_block"]])
    assert "source" not in set(updated["role"])
    for phase in phases[::5]:
        moved = dict(zip(phase.moves["old"], phase.moves["new"], strict=True))
        old_root = [moved.get(ref, ref) for ref in np.ravel(np.array(old_root, np.uint64))]
    assert old_root == list(root.get().ravel())
    assert graph_of(heap, root) == before


@pytest.mark.parametrize("phases", range(1, 6))
def test_a_pass_that_is_left_half_done_is_completed_by_the_next_use(device, phases):
    heap, root = random_graph()
    before, stepper = graph_of(heap, root), heap.compact_phases(Branch)
    for _ in range(phases):
        next(stepper)
    assert graph_of(heap, root) == before
    heap.verify()
    list(stepper)
    assert graph_of(heap, root) == before


@pytest.mark.parametrize("how", ["signal", "exception"])
def test_an_interrupt_at_any_launch_leaves_a_valid_heap(device, how, monkeypatch):
    launch, countdown = runtime.RawKernel._launch, [-1]

    def interrupted(*arguments):
        countdown[0] -= 1
        if countdown[0] == 0 and how == "exception":
            raise KeyboardInterrupt
        launch(*arguments)
        if countdown[0] == 0:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(runtime.RawKernel, "_launch", interrupted)
    before = graph_of(*random_graph(blocks=20))
    for launches in range(4, 14):  # from the end of one choice of sources to the next
        heap, root = random_graph(blocks=20)
        countdown[0] = launches
        with pytest.raises(KeyboardInterrupt):
            heap.compact(Branch, factor=3)
        heap.verify()
        assert graph_of(heap, root) == before


def test_the_impossible_is_refused_before_anything_moves(device):
    heap, _ = random_graph()
    before = heap.objects(Vertex)
    for arguments, message in [
        ((Leaf, 0), "factor.* from 1 to 63, not 0"),
        ((Trunk, 2), "2 of Trunk in a block.* from 1 to 1, not 2"),
        ((Leaf, 1.5), "whole number"),
        ((Boulder, 1), "a block holds one Boulder"),
        ((Vertex,), "Vertex is abstract"),
        ((Leaf, 2, -1), "keep must be"),
    ]:
        for method in (heap.compact, heap.compact_phases, heap.auto_compact):
            with pytest.raises(ArgumentError, match=message):
                method(*arguments)
    with pytest.raises(ArgumentError, match="method must be one of"):
        heap.compact(Leaf, method="fast")
    for root, message in [
        (np.zeros(3, np.uint64), "on the device"),
        (gpulab.zeros(4, np.uint64)[::2], "contiguous"),
        (gpulab.zeros(3, np.int32), "uint64, not int32"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            heap.add_root(root)
    pd.testing.assert_frame_equal(heap.objects(Vertex), before)
    with pytest.raises(ArgumentError, match='"malloc" has no blocks'):
        Heap([Leaf], layout="malloc", size=1 << 16).compact(Leaf)


def test_policies_compact_on_schedule_or_at_the_threshold(device):
    heap, _ = random_graph()
    candidates = len(fills(heap, Leaf, 1)[0])
    heap.auto_compact(Branch, keep=0, every=3)
    heap.auto_compact(Leaf, 1, keep=0, threshold=2 * candidates + 1)
    heap.auto_compact(Crown, keep=0, every=1)
    heap.auto_compact(Crown)
    for step in range(1, 6):
        if step == 5:
            heap.auto_compact(Leaf, 1, keep=0, threshold=2 * candidates)
        heap.end_step()
    assert set(heap.compactions()[["step", "type"]].itertuples(index=False)) == {
        (3, "Branch"),
        (5, "Leaf"),
    }
    heap.verify()
