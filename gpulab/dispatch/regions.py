"""SharedOA's regions, and COAL's segment tree over them. As in the paper, the host keeps both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 128  # a region starts a cache line
NODE = np.dtype({"names": ["begin", "end", "type"], "formats": ["u8", "u8", "u4"], "itemsize": 32})


@dataclass(frozen=True)
class Region:
    """Room for `capacity` objects of one type, at the addresses begin <= a < end."""

    type: int
    begin: int
    capacity: int
    object_bytes: int

    @property
    def end(self) -> int:
        return self.begin + self.capacity * self.object_bytes


def growth(
    capacities: Sequence[int], wanted: Mapping[int, int], first: int
) -> list[tuple[int, int]]:
    """The type and capacity of each region that must open for `wanted` objects in all, by type.

    Each is twice the type's last. They come in the order in which they would be needed if the
    types were created evenly mixed.
    """
    openings = []
    for number, count in wanted.items():
        before = held = capacities[number]
        while held < count:
            # first + 2 first + 4 first + ... falls short of the next term by `first`.
            openings.append((Fraction(held - before, count - before), number, held + first))
            held += held + first
    return [(number, capacity) for _, number, capacity in sorted(openings)]


def lay_out(openings: Sequence[tuple[int, int]], sizes: Sequence[int]) -> list[Region]:
    """Place regions one after the other from address 0. Neighbours of one type merge."""
    regions: list[Region] = []
    for number, capacity in openings:
        if regions and regions[-1].type == number:
            regions[-1] = replace(regions[-1], capacity=regions[-1].capacity + capacity)
        else:
            begin = -(-regions[-1].end // ALIGNMENT) * ALIGNMENT if regions else 0
            regions.append(Region(number, begin, capacity, sizes[number]))
    return regions


def segment_tree(regions: Sequence[Region]) -> NDArray[np.void]:
    """A full binary tree in an array: node i has the children 2i + 1 and 2i + 2.

    The leaves are the regions in the order of their addresses, then empty ones to fill the level.
    """
    spans = sorted((region.begin, region.end, region.type) for region in regions)
    leaves = 1 << max(len(spans) - 1, 0).bit_length()
    end = spans[-1][1] if spans else 0
    tree = np.zeros(2 * leaves - 1, NODE)
    tree[leaves - 1 :] = spans + [(end, end, 0)] * (leaves - len(spans))
    for node in reversed(range(leaves - 1)):
        tree[node] = (tree["begin"][2 * node + 1], tree["end"][2 * node + 2], 0)
    return tree
