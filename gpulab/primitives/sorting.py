"""A stable radix sort on the device."""

import numpy as np

from gpulab import runtime
from gpulab.primitives.scan import exclusive_sum

TILE = 2048
_DIGITS = 256


def sort(
    keys: runtime.DeviceArray, bits: int = 64
) -> tuple[runtime.DeviceArray, runtime.DeviceArray]:
    """Sort uint64 keys below 2**bits. Returns them, and as int32 the place each one came from."""
    module = runtime.load("primitives/sort.cu", {"TILE": TILE})
    count = keys.size
    tiles = max(1, -(-count // TILE))
    counts, order = runtime.empty(_DIGITS * tiles, np.int64), runtime.empty(0, np.int32)
    for shift in range(0, max(bits, 1), 8):
        module.get_function("count_digits")((tiles,), (_DIGITS,), (keys, counts, count, shift))
        moved = runtime.empty(count, np.uint64), runtime.empty(count, np.int32)
        arguments = (keys, order, *moved, exclusive_sum(counts), count, shift)
        module.get_function("move_keys")((tiles,), (_DIGITS,), arguments)
        keys, order = moved
    return keys, order
