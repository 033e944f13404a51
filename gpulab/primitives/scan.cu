// Exclusive prefix sum: scan each tile, scan the tiles' totals the same way, then add those on.
#include "groups.cuh"

// Covers count + 1 positions, so that the last one receives the sum of all values.
extern "C" __global__ void scan_tiles(const long long* values, long long* sums,
                                      long long* tile_totals, long long count) {
    gpulab::Block<TILE> block;
    const long long i = blockIdx.x * (long long)TILE + threadIdx.x;
    const auto prefix = block.scan(i < count ? values[i] : 0);
    if (i <= count) sums[i] = prefix.before;
    if (threadIdx.x == 0) tile_totals[blockIdx.x] = prefix.total;
}

extern "C" __global__ void add_tile_offsets(long long* sums, const long long* tile_offsets,
                                            long long count) {
    const long long i = blockIdx.x * (long long)TILE + threadIdx.x;
    if (i <= count) sums[i] += tile_offsets[blockIdx.x];
}
