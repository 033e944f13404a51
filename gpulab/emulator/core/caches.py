"""The cache model: an L1 for each multiprocessor and one L2, with 128-byte lines of four sectors.

Both are set-associative and evict the least recently used line. L1 writes through. L2 writes
back, and a sector's way to DRAM is charged to the store that made it dirty.
"""

from gpulab.emulator.core.native import native, popcount
from gpulab.emulator.model import MODEL
from gpulab.emulator.state import (
    ATOMIC,
    BYPASSES_L1,
    CACHE_WAYS,
    LOAD,
    STORE,
    CacheLine,
    Op,
    Warp,
)

SECTOR_BYTES = 32
L1_LATENCY, L2_LATENCY, DRAM_LATENCY = MODEL.l1_latency, MODEL.l2_latency, MODEL.dram_latency


@native
def touch(cache: CacheLine, sets: int, tag: int) -> CacheLine:
    """Bring a line to the front of its set; it is empty if it was not there."""
    scattered = (tag * 0x2545F4914F6CDD1D) >> 33 & 0x7FFFFFFF
    ways = cache[(scattered * sets >> 31) * CACHE_WAYS]
    way = 0
    while way < CACHE_WAYS - 1 and ways[way].tag != tag:
        way += 1
    sectors = ways[way].sectors if ways[way].tag == tag else 0
    while way:
        ways[way].tag = ways[way - 1].tag
        ways[way].sectors = ways[way - 1].sectors
        way -= 1
    ways.tag = tag
    ways.sectors = sectors
    return ways


@native
def access_line(warp: Warp, op: Op, tag: int, sectors: int) -> int:
    """Pass some sectors of one line through the caches, and return the latency."""
    profile = warp.launch.profile
    counts = warp.launch.counts[op.index]
    if op.variant != ATOMIC and not op.flags & BYPASSES_L1:
        l1 = profile.l1[warp.block.multiprocessor.index * profile.l1_sets * CACHE_WAYS]
        line = touch(l1, profile.l1_sets, tag)
        present = line.sectors & sectors
        line.sectors |= sectors
        if op.variant == LOAD:
            counts.l1_lookups += popcount(sectors)
            counts.l1_hits += popcount(present)
            sectors &= ~present
            if not sectors:
                return L1_LATENCY
    line = touch(profile.l2, profile.l2_sets, tag)
    missing = sectors & ~line.sectors
    counts.l2_lookups += popcount(sectors)
    counts.l2_hits += popcount(sectors & ~missing)
    line.sectors |= sectors
    if op.variant != STORE:
        counts.dram_bytes += SECTOR_BYTES * popcount(missing)
    if op.variant != LOAD:
        counts.dram_bytes += SECTOR_BYTES * popcount(sectors << 4 & ~line.sectors)
        line.sectors |= sectors << 4
    return DRAM_LATENCY if missing else L2_LATENCY
