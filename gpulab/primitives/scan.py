"""Prefix sums on the device."""

import numpy as np

from gpulab import runtime

TILE = 256


def exclusive_sum(values: runtime.DeviceArray) -> runtime.DeviceArray:
    """For n int64 values, the n + 1 sums of those before each position; the last is the total."""
    module = runtime.load("primitives/scan.cu", {"TILE": TILE})
    count = values.size
    tiles = count // TILE + 1
    sums, totals = runtime.empty(count + 1, np.int64), runtime.empty(tiles, np.int64)
    module.get_function("scan_tiles")((tiles,), (TILE,), (values, sums, totals, count))
    if tiles > 1:
        offsets = exclusive_sum(totals)
        module.get_function("add_tile_offsets")((tiles,), (TILE,), (sums, offsets, count))
    return sums
