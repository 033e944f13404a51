// One pass of a stable radix sort, on one byte of the keys. A block is a single warp with a tile.
#include "groups.cuh"

constexpr int kDigits = 256;

// Digit-major counts, so that their prefix sum is where each tile's run of each digit starts.
extern "C" __global__ void count_digits(const unsigned long long* keys, long long* counts,
                                        int count, int shift) {
    __shared__ int seen[kDigits];
    for (int digit = threadIdx.x; digit < kDigits; digit += 32) seen[digit] = 0;
    __syncwarp();
    const int first = blockIdx.x * TILE, size = min(TILE, count - first);
    for (int i = threadIdx.x; i < size; i += 32) {
        atomicAdd(&seen[(keys[first + i] >> shift) % kDigits], 1);
    }
    __syncwarp();
    for (int digit = threadIdx.x; digit < kDigits; digit += 32) {
        counts[digit * gridDim.x + blockIdx.x] = seen[digit];
    }
}

// In the first pass there is no order yet, and each key stands for its own position.
extern "C" __global__ void move_keys(const unsigned long long* keys, const int* order,
                                     unsigned long long* moved_keys, int* moved_order,
                                     const long long* starts, int count, int shift) {
    __shared__ int next[kDigits];
    for (int digit = threadIdx.x; digit < kDigits; digit += 32) {
        next[digit] = starts[digit * gridDim.x + blockIdx.x];
    }
    const int first = blockIdx.x * TILE, size = min(TILE, count - first);
    for (int row = 0; row < size; row += 32) {
        const int i = first + row + threadIdx.x;
        const bool present = row + threadIdx.x < size;
        const unsigned long long key = present ? keys[i] : 0;
        const int digit = present ? int((key >> shift) % kDigits) : -1;

        // Lanes with equal digits keep their order, which makes the sort stable.
        const unsigned peers = __match_any_sync(gpulab::kAllLanes, digit);
        const int place = __popc(peers & ((1u << threadIdx.x) - 1));
        __syncwarp();
        if (present) {
            moved_keys[next[digit] + place] = key;
            moved_order[next[digit] + place] = shift == 0 ? i : order[i];
        }
        __syncwarp();
        if (present && place == 0) next[digit] += __popc(peers);
    }
}
