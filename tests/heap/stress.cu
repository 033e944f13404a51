#include "primitives/random.cuh"

__device__ Ref<Thing> make_kind(int kind) {
    if (kind == 0) return try_make<Small>();
    if (kind == 1) return try_make<Medium>();
    if (kind == 2) return try_make<Half>();
    return try_make<Whole>();
}

// Writes the object's first and last field, and so also notices a block of the wrong type.
__device__ long long& last_field(Ref<Thing> thing) {
    if (const auto medium = cast<Medium>(thing)) return medium->rest[3];
    if (const auto half = cast<Half>(thing)) return half->rest[30];
    if (const auto whole = cast<Whole>(thing)) return whole->rest[62];
    return thing->owner;
}

// Each thread makes and destroys at random. Counts: made, destroyed, refused, stolen.
__global__ void churn(Ref<Thing>* held, int rounds, long long seed, int* counts) {
    const int me = blockIdx.x * blockDim.x + threadIdx.x;
    gpulab::Random random(seed, me);
    Ref<Thing> thing = held[me];
    int* mine = counts + 4 * me;
    for (int round = 0; round < rounds; ++round) {
        if (random.below(4) == 0) continue;
        if (thing) {
            mine[3] += thing->owner != me + 1 || last_field(thing) != me + 1;
            thing->owner = last_field(thing) = -1;
            destroy(thing);
            thing = nullptr;
            ++mine[1];
        } else if ((thing = make_kind(random.below(4)))) {
            thing->owner = last_field(thing) = me + 1;
            ++mine[0];
        } else {
            ++mine[2];
        }
    }
    held[me] = thing;
}

__device__ void fill(int i, int kinds, int* made) {
    while (make_kind(i % kinds)) ++made[i];
}

__device__ void make_one(int i, Ref<Thing>* held) {
    if ((held[i] = make<Medium>())) held[i]->owner = i;
}

__device__ void replace(int i, Ref<Thing>* held, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        held[i]->owner = -1;
        destroy(held[i]);
        make_one(i, held);
    }
}

__device__ void drop(Ref<Thing> thing) { destroy(thing); }
