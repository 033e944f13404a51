// One pass of a stable radix sort, on one byte of the keys. A block has a tile of keys, and a
// thread for each digit.
#include "groups.cuh"

using Key = unsigned long long;

constexpr int kDigits = 256, kWarps = kDigits / 32;
constexpr int kRows = TILE / kDigits;  // keys per thread

__device__ int digit_of(Key key, int shift) { return (key >> shift) % kDigits; }

// Digit-major counts, so that their prefix sum is where each tile's run of each digit starts.
extern "C" __global__ void count_digits(const unsigned long long* keys, long long* counts,
                                        int count, int shift) {
    __shared__ int seen[kDigits];
    seen[threadIdx.x] = 0;
    __syncthreads();
    const int first = blockIdx.x * TILE, size = min(TILE, count - first);
    for (int i = threadIdx.x; i < size; i += kDigits) {
        atomicAdd(&seen[digit_of(keys[first + i], shift)], 1);
    }
    __syncthreads();
    counts[threadIdx.x * gridDim.x + blockIdx.x] = seen[threadIdx.x];
}

// How many keys with this lane's digit its warp has met before. Lanes with equal digits keep
// their order, which makes the sort stable.
__device__ int take_place(unsigned short* met, int digit) {
    const unsigned peers = __match_any_sync(gpulab::kAllLanes, digit);
    const int earlier = met[digit], below = __popc(peers & ((1u << threadIdx.x % 32) - 1));
    __syncwarp();
    if (below == 0) met[digit] = earlier + __popc(peers);
    __syncwarp();
    return earlier + below;
}

// The tile is sorted in shared memory first, so that each digit's keys leave in one run and not
// in a sector each. In the first pass there is no order yet: a key stands for its own position.
extern "C" __global__ void move_keys(const unsigned long long* __restrict__ keys,
                                     const int* __restrict__ order, unsigned long long* moved_keys,
                                     int* moved_order, const long long* __restrict__ starts,
                                     int count, int shift) {
    __shared__ unsigned short met[kWarps][kDigits];
    __shared__ Key tile_keys[TILE];
    __shared__ int tile_order[TILE], tile_to_output[kDigits];
    gpulab::Block<kDigits> block;
    const int first = blockIdx.x * TILE, size = min(TILE, count - first);
    const int warp = threadIdx.x / 32, mine = warp * 32 * kRows + threadIdx.x % 32;

    // The last tile is filled up with keys that sort behind all others.
    Key key[kRows];
    int origin[kRows], place[kRows];
    for (int row = 0; row < kRows; ++row) {
        const int i = mine + 32 * row;
        key[row] = i < size ? keys[first + i] : ~Key(0);
        origin[row] = i < size && shift > 0 ? order[first + i] : unsigned(first) + i;
    }
    for (auto& counts : met) counts[threadIdx.x] = 0;
    block.sync();
    for (int row = 0; row < kRows; ++row) {
        place[row] = take_place(met[warp], digit_of(key[row], shift));
    }
    block.sync();

    // Each thread turns the warps' counts of its digit into where their keys start in the tile.
    int total = 0;
    for (auto& counts : met) total += counts[threadIdx.x];
    int start = block.scan(total).before;
    tile_to_output[threadIdx.x] = starts[threadIdx.x * gridDim.x + blockIdx.x] - start;
    for (auto& counts : met) {
        const int run = counts[threadIdx.x];
        counts[threadIdx.x] = start;
        start += run;
    }
    block.sync();

    for (int row = 0; row < kRows; ++row) {
        const int to = met[warp][digit_of(key[row], shift)] + place[row];
        tile_keys[to] = key[row], tile_order[to] = origin[row];
    }
    block.sync();
    for (int i = threadIdx.x; i < size; i += kDigits) {
        const int to = tile_to_output[digit_of(tile_keys[i], shift)] + i;
        moved_keys[to] = tile_keys[i], moved_order[to] = tile_order[i];
    }
}
