"""The heap's part of `gpulab check`."""

import numpy as np

from gpulab.heap.declarations import Object, Ref
from gpulab.heap.heap import Heap

_CODE = """
__device__ void build(int i) { if (Ref<Node> n = make<Node>()) { n->key = i; n->next = n; } }
__device__ void thin(Ref<Node> n) { if (n->key % 3) destroy(n); }
__device__ void add_up(Ref<Node> n, int* sum) { atomicAdd(sum, n->next->key); }
"""


class Node(Object):
    key: np.int32
    next: Ref["Node"]


def run() -> tuple[object, object]:
    """Make 9,000 objects, destroy two in three, compact, and follow the moved references."""
    heap, total = Heap([Node], _CODE, size=1 << 20), np.zeros(1, np.int32)
    heap.parallel_for(9000, "build")
    heap.parallel_do(Node, "thin")
    heap.compact(Node, factor=3)
    heap.verify()
    heap.parallel_do(Node, "add_up", total)
    return (int(total[0]), heap.fragmentation() < 0.25), (sum(range(0, 9000, 3)), True)
