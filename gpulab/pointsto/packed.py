"""Sets on the host, as the device's elements laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpulab.pointsto.constraints import Ids

WORDS, BITS, ELEMENT_BYTES = 30, 960, 128
BASE = WORDS  # the word that holds an element's base
_CHUNK = 1 << 16


@dataclass(frozen=True)
class PackedSets:
    """Set i is elements[starts[i]:starts[i + 1]]. Equal sets have equal bytes."""

    starts: Ids
    elements: NDArray[np.uint32]

    @classmethod
    def of(cls, sets: Sequence[Ids]) -> "PackedSets":
        parts = [np.empty((0, 32), np.uint32)]
        for members in sets:
            bases, place = np.unique(members // BITS, return_inverse=True)
            part = np.zeros((len(bases), 32), np.uint32)
            bits = (1 << members % 32).astype(np.uint32)
            np.bitwise_or.at(part, (place, members % BITS // 32), bits)
            part[:, BASE] = bases
            parts.append(part)
        return cls(np.cumsum([len(part) for part in parts]), np.concatenate(parts))

    def __getitem__(self, index: int) -> NDArray[np.uint32]:
        return self.elements[self.starts[index] : self.starts[index + 1]]

    def members(self, index: int) -> Ids:
        elements = self[index]
        bits = np.unpackbits(elements.view(np.uint8)[:, : 4 * WORDS], axis=1, bitorder="little")
        rows, places = np.nonzero(bits)
        return np.asarray(elements[rows, BASE].astype(np.int64) * BITS + places)

    def counts(self) -> Ids:
        totals = np.zeros(len(self.elements) + 1, np.int64)
        for start in range(0, len(self.elements), _CHUNK):
            words = self.elements[start : start + _CHUNK, :WORDS]
            totals[start + 1 : start + 1 + _CHUNK] = np.bitwise_count(words).sum(axis=1)
        return np.diff(np.cumsum(totals)[self.starts])
