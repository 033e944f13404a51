"""Random constraints that resemble a program's."""

import numbers

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.pointsto.constraints import MOST_NODES, Constraints, Ids

# Constraints per node: address, copy, load, store and offset, near the shares of ex, gcc and perl.
MIX = (0.08, 0.52, 0.22, 0.06, 0.14)
_OBJECT_SHARE, _FUNCTION, _FAR_SHARE = 0.15, 24, 0.1
_GLOBALS, _GLOBAL_SHARE = 2, 0.1


def generate(nodes: int, *, seed: int = 0, spread: int = 0) -> Constraints:
    """Constraints in the benchmarks' mix. Most join neighbours, as a function's statements do.

    For large sets, `spread` gives a pointer that many targets from all over the graph, and a
    tree of copies hands them to four times `nodes` further variables.
    """
    for name, value, least in (("nodes", nodes, 16), ("seed", seed, 0), ("spread", spread, 0)):
        if not isinstance(value, numbers.Integral) or not least <= value < MOST_NODES:
            raise ArgumentError(f"{name} must be a whole number from {least} up, not {value!r}")
    rng = np.random.default_rng(seed)
    objects = int(nodes * _OBJECT_SHARE)
    ends = np.cumsum(rng.geometric(0.4, objects)).clip(max=objects)
    sizes = np.zeros(nodes, np.int64)
    sizes[:objects] = ends[np.searchsorted(ends, np.arange(objects), "right")] - np.arange(objects)
    variables = nodes - objects

    def rows(share: float) -> Ids:
        count = int(nodes * share)
        ones = rng.integers(variables, size=count)
        near = (ones + rng.integers(-_FUNCTION, _FUNCTION // 3, count)) % variables
        others = np.where(rng.random(count) < _FAR_SHARE, rng.integers(variables, size=count), near)
        return np.column_stack([objects + ones, objects + others])

    address, copy, load, store, offset = map(rows, MIX)
    address[:, 1] = rng.integers(objects, size=len(address))
    offset = np.column_stack([offset, rng.geometric(0.5, len(offset))])
    # A few global variables pass pointers between distant functions.
    shared = objects + rng.integers(0, variables, _GLOBALS)[rng.integers(_GLOBALS, size=len(copy))]
    for side in (0, 1):
        copy[:, side] = np.where(rng.random(len(copy)) < _GLOBAL_SHARE, shared, copy[:, side])
    # Programs read, change and write back: a load and a store through one pointer make a cycle.
    cyclic = len(store) // 4
    store[:cyclic] = load[:cyclic, ::-1]
    if spread:
        tree = nodes + np.arange(4 * nodes)
        sizes = np.append(sizes, np.zeros(len(tree), np.int64))
        targets = np.linspace(0, len(sizes) - 1, spread).astype(np.int64)
        address = np.vstack([address, np.column_stack([np.full(spread, nodes), targets])])
        copy = np.vstack([copy, np.column_stack([tree, nodes + (tree - nodes) // 4])])
    return Constraints(sizes, address=address, copy=copy, load=load, store=store, offset=offset)
