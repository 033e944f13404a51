// The allocator of DynaSOAr (Springer and Masuhara, ECOOP 2019). It hands out slots in blocks and
// knows nothing of fields.
//
// Two rules carry the protocol:
//   1. Whoever holds a bit of a block's mask pins the block: it keeps its type until that bit is
//      given back. A free block's mask is all ones, so latecomers win nothing there.
//   2. The atomic that fills a mask owes `active` a clear, and the one that opens a full mask owes
//      it a set. Masks alternate between the two states, so sets and clears pair up.
#pragma once
#include "bitmap.cuh"

namespace gpulab {

// An empty block is opened after so many searches that found no block with room, or after so many
// races for slots that others won. Without the second limit, all warps chase the same few blocks.
constexpr int kMisses = 5, kLosses = 12;

struct Slots {
    unsigned block;
    Word bits;
};

// Give a block that this thread took from `free_blocks` a type, and keep its first slots.
__device__ inline Slots open_block(int type, unsigned block, int wanted) {
    Header& header = header_of(block);
    const Word kept = lowest_bits(wanted) & slots_of(type);
    __threadfence();  // after everything that the block's former users did
    header.type = type;
    __threadfence();  // publish: whoever wins a slot must see the new type
    note(kMaskAtomic);
    atomicExch(&header.mask, kept | ~slots_of(type));
    allocated(type).set(block);
    if (kept != slots_of(type)) active(type).set(block);
    for (int other = 1; other <= heap.types; ++other) {
        atomicAdd(&ledger(other).taken, other == type ? __popcll(kept) : heap.capacity[other]);
    }
    return {block, kept};
}

// Free a block of which this thread holds every slot.
__device__ inline void close_block(int type, unsigned block) {
    for (int other = 1; other <= heap.types; ++other) {
        if (other != type) atomicAdd(&ledger(other).supplied, heap.capacity[other]);
    }
    header_of(block).type = 0;
    allocated(type).clear(block);
    __threadfence();  // the next user's type must come after ours
    free_blocks().set(block);
}

struct Catch {
    Word bits;
    int type;  // the block may have been freed and reborn since the caller chose it
};

// Try for some bits of a block's mask.
__device__ inline Catch reserve(unsigned block, Word bits) {
    Header& header = header_of(block);
    note(kMaskAtomic);
    const Word before = atomicOr(&header.mask, bits);
    if (!(bits & ~before)) return {};
    __threadfence();  // after the block's opening, and after the slots' former owners
    const int type = header.type;
    if ((before | bits) == kAllOnes) active(type).clear(block);
    return {bits & ~before, type};
}

// Give slots back, and free the block if they were its last. False if they were not taken.
__device__ inline bool release(int type, unsigned block, Word bits) {
    while (true) {
        __threadfence();  // retire: a late write must not land in the next owner's object
        note(kMaskAtomic);
        const Word before = atomicAnd(&header_of(block).mask, ~bits);
        if (bits & ~before) return false;
        if (before == kAllOnes) active(type).set(block);
        if (before & ~bits & slots_of(type)) return true;

        // Invalidation: the block looked empty, so take all of it before anyone else gets a slot.
        const Catch caught = reserve(block, kAllOnes);
        if (!caught.bits) return true;  // another thread filled it or freed it
        type = caught.type;
        bits = caught.bits;
        if (bits == slots_of(type)) {
            close_block(type, block);
            return true;
        }
        note(kFailedInvalidation);  // someone was quicker: hand the others back
    }
}

// Up to `wanted` slots of a block that `active` listed a moment ago.
__device__ inline Word take_slots(int type, unsigned block, int wanted, unsigned turn) {
    const Word vacant = ~poll(header_of(block).mask);
    if (!vacant) return 0;
    turn &= -wanted;  // a full warp starts at slot 0 or 32, and so on a sector
    const Word chosen = rotate_right(first_bits(rotate_right(vacant, turn), wanted), -turn);
    const Catch caught = reserve(block, chosen);
    if (!caught.bits) return 0;
    if (caught.type != type) {
        note(kRollback);
        release(caught.type, block, caught.bits);
        return 0;
    }
    atomicAdd(&ledger(type).taken, __popcll(caught.bits));
    return caught.bits;
}

// A search can miss a block that another thread is just opening, so only the ledger may say "full".
__device__ inline bool has_room(int type) {
    const Word taken = poll(ledger(type).taken);
    __threadfence();  // read in this order, the two counts err towards room
    return poll(ledger(type).supplied) > taken;
}

__device__ inline unsigned scramble(unsigned x) {
    x = (x ^ x >> 16) * 0x45d9f3bu;
    x = (x ^ x >> 16) * 0x45d9f3bu;
    return x ^ x >> 16;
}

// Between one and `wanted` slots of one block, or none if there is no room for the type.
__device__ inline Slots find_slots(int type, int wanted) {
    unsigned seed = 1024 * block_in_grid() + thread_in_block();
    for (int misses = 0, losses = 0;;) {
        seed = scramble(seed + 0x9e3779b9u);
        const unsigned turn = heap.rotate ? seed : 0;
        unsigned block = active(type).find(turn);
        if (block != kNoBlock) {
            if (const Word bits = take_slots(type, block, wanted, turn >> 26)) return {block, bits};
            note(kRetry);
        }
        if (block == kNoBlock ? ++misses < kMisses : ++losses < kLosses) continue;

        if (block = free_blocks().find(turn); block != kNoBlock) {
            if (free_blocks().try_clear(block)) return open_block(type, block, wanted);
        } else if (!has_room(type)) {
            return {};
        }
        note(kRetry);
    }
}

// A reference to a new slot, or 0. The lanes that happen to ask for a type together form a team,
// whose leader reserves for all with one atomic.
__device__ __noinline__ inline Word allocate(int type) {
    note(kRequest);
    const unsigned me = 1u << lane();
    unsigned team = heap.coalesce ? __match_any_sync(__activemask(), type) : me;
    while (true) {
        const int leader = __ffs(team) - 1, rank = __popc(team & (me - 1));
        Slots won = {};
        if (rank == 0) won = find_slots(type, __popc(team));
        __syncwarp(team);  // extends the leader's fence to the team; a shuffle orders no memory
        won = {__shfl_sync(team, won.block, leader), __shfl_sync(team, won.bits, leader)};
        if (!won.bits) return 0;
        const bool is_served = rank < __popcll(won.bits);
        team = __ballot_sync(team, !is_served);
        if (is_served) return reference_to(type, won.block, nth_bit(won.bits, rank));
    }
}

__device__ inline bool is_alive(Word ref) {
    if (block_in(ref) >= heap.block_count) return false;
    const volatile Header& header = *at<Header>(address_in(ref));
    return (header.mask >> slot_in(ref) & 1) && header.type == type_in(ref);
}

__device__ __noinline__ inline void deallocate(Word ref) {
    // Checked always: a second destroy would unpair the sets and clears, and hang a later kernel.
    if (!is_alive(ref)) return report(kDoubleDestroy, ref);

    // Lanes of one block whose slots lie as far apart as they do share an atomic. Their lane mask,
    // shifted, is their slot mask.
    const unsigned me = 1u << lane(), block = block_in(ref);
    const int shift = slot_in(ref) - lane();
    const Word key = Word(block) << 32 | unsigned(shift);
    const unsigned team = heap.coalesce ? __match_any_sync(__activemask(), key) : me;
    __syncwarp(team);  // puts the team's writes before the leader's fence
    if (!(team & (me - 1))) {
        Ledger& room = ledger(type_in(ref));
        atomicAdd(&room.supplied, __popc(team));
        if (!release(type_in(ref), block, rotate_right(team, -shift))) {
            atomicAdd(&room.taken, __popc(team));
            report(kDoubleDestroy, ref);
        }
    }
    __syncwarp(team);  // a lane that goes on to make an object must find this room
}

}  // namespace gpulab
