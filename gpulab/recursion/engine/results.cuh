// What becomes of the results that a step emits. Each member of a team holds one of these.
//
// begin, refresh and finish are collectives of the team; emit is called from divergent code.
#pragma once
#include "primitives/keys.cuh"
#include "settings.cuh"

namespace gpulab {

struct Row {
    Value at[kWidth];
};

template <class... Parts>
__device__ Row row_of(Parts... parts) {
    static_assert(sizeof...(Parts) == kWidth, "emit takes as many values as the width of the Recursion");
    return {{Value(parts)...}};
}

template <class Part>
__device__ Row row_of(Part* parts) {
    Row row;
    for (int i = 0; i < kWidth; ++i) row.at[i] = parts[i];
    return row;
}

// Each member adds up its own share in registers, and the team adds the shares once.
struct Sum {
    static constexpr bool kHasBound = false;
    Row total;

    __device__ void begin(Team&, const Output&, int) { total = {}; }
    __device__ void refresh(Team&) {}

    template <class... Parts>
    __device__ void emit(const Parts&... parts) {
        const Row row = row_of(parts...);
        for (int i = 0; i < kWidth; ++i) total.at[i] += row.at[i];
    }

    __device__ void finish(Team& team, const Output& output, int task) {
        for (Value& value : total.at) value = team.scan(value).total;
        if (team.rank() == 0) static_cast<Row*>(output.values)[task] = total;
    }
};

struct Count : Sum {
    template <class... Parts>
    __device__ void emit(const Parts&...) {
        ++total.at[0];
    }
};

// The second of two passes: a Count and a prefix sum have made room for every result.
struct List {
    static constexpr bool kHasBound = false;
    Row* rows;
    int room, used;

    __device__ static int* team_cursor() {
        __shared__ int cursors[kThreads / Team::kSize];
        return &cursors[threadIdx.x / Team::kSize];
    }

    __device__ void begin(Team& team, const Output& output, int task) {
        rows = static_cast<Row*>(output.values) + output.offsets[task];
        room = output.offsets[task + 1] - output.offsets[task];
        used = 0;
        if constexpr (Team::kSize > 1) {
            if (team.rank() == 0) *team_cursor() = 0;
        }
    }

    __device__ void refresh(Team&) {}

    template <class... Parts>
    __device__ void emit(const Parts&... parts) {
        const int place = Team::kSize > 1 ? atomicAdd(team_cursor(), 1) : used++;
        if (place < room) rows[place] = row_of(parts...);
    }

    __device__ void finish(Team& team, const Output& output, int task) {
        long long* owners = output.owners + output.offsets[task];
        #pragma unroll 1
        for (int i = team.rank(); i < room; i += Team::kSize) owners[i] = task;
    }
};

// The k least (key, id) pairs, sorted, with each pair in one word so that an atomic can move it.
struct Smallest {
    static constexpr bool kHasBound = true;
    unsigned long long* best;
    int k;
    float bound;

    __device__ static unsigned long long pack(float key, int id) {
        return (unsigned long long)ordered_bits(key) << 32 | unsigned(id);
    }

    __device__ void begin(Team& team, const Output& output, int task) {
        k = output.k;
        best = static_cast<unsigned long long*>(output.values) + (long long)task * k;
        bound = infinity();
        #pragma unroll 1
        for (int i = team.rank(); i < k; i += Team::kSize) best[i] = pack(bound, -1);
    }

    // Learn from the rest of the team. The sync keeps their next atomics away from this read.
    __device__ void refresh(Team& team) {
        bound = from_ordered_bits(best[k - 1] >> 32);
        team.sync();
    }

    // Each place keeps the lesser pair and hands the greater on, so no lock is needed.
    __device__ void emit(float key, int id) {
        if (!(key < bound)) return;
        unsigned long long pair = pack(key, id), kept = 0;
        #pragma unroll 1
        for (int i = 0; i < k; ++i) {
            const unsigned long long old = Team::kSize > 1 ? atomicMin(&best[i], pair) : best[i];
            if (Team::kSize == 1 && pair < old) best[i] = pair;
            kept = min(old, pair);
            pair = max(old, pair);
        }
        bound = from_ordered_bits(kept >> 32);
    }

    __device__ void finish(Team&, const Output&, int) {}
};

using Results = GPULAB_RESULTS;

}  // namespace gpulab
