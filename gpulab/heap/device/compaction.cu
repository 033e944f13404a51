// CompactGpu (Springer and Masuhara, ISMM 2019). A pass empties B source blocks into the vacant
// slots of n target blocks each:
//
//   choose   mark_candidates, and a prefix sum that gives their sorted list R
//   copy     copy_objects
//   forward  store_forwarding, or store_records for the variants that recompute
//   update   update_blocks; before the rewriting, which must scan the copies and not the originals
//   rewrite  rewrite_*, once for each type with a field that can refer to a moved object
#include "allocator.cuh"

using namespace gpulab;

// The values of one field in a block. This and `Run` are all that compaction knows of the layout.
struct alignas(8) Column {
    int start, stride;

    __device__ Word address(Word ref) const {
        return address_in(ref) + start + slot_in(ref) * stride;
    }
};

// Columns of one width, `step` bytes apart. Under aos they are pieces of the whole object.
struct alignas(16) Run {
    Column first;
    int count, step, bytes;
};

// Mirrored by PASS in compaction.py.
struct Pass {
    Word candidates;  // R
    Word defrag;      // R as a bitmap
    Word records;
    int type, factor;
    unsigned sources, buckets;
    Word team_bits;  // a source gets 2^team_bits threads, enough for the fullest candidate
};

// A thread per block. Each warp writes half a word of the bitmap.
__device__ void write_bitmap(unsigned* bitmap, bool is_set) {
    const unsigned bits = __ballot_sync(~0u, is_set), block = thread_in_launch();
    if (lane() == 0 && block < heap.block_count) bitmap[block / 32] = bits;
}

extern "C" __global__ void mark_candidates(int type, int most_objects, unsigned* defrag) {
    const unsigned block = thread_in_launch();
    write_bitmap(defrag, block < heap.block_count && active(type).has(block) &&
                             __popcll(header_of(block).mask & slots_of(type)) <= most_objects);
}

// A source (member 0) and its targets (1 to n), as they are in the heap.
struct Group {
    const unsigned* first;
    unsigned stride;

    __device__ static Group of(Pass pass, unsigned source) {
        return {at<unsigned>(pass.candidates) + source, pass.sources};
    }
    __device__ unsigned block(int member) const { return first[member * stride]; }
    __device__ Word mask(int member) const { return header_of(block(member)).mask; }
};

// The source's j-th object goes to the j-th vacant slot, counting through the targets. Every thread
// works that out for itself, so moving needs no atomics. There is always room: a candidate is at
// most n/(n+1) full, and n of them have at least that much vacant.
template <class AnyGroup>
__device__ Word destination(int type, AnyGroup group, int j) {
    for (int member = 1;; ++member) {
        const Word vacant = ~group.mask(member);
        const int room = __popcll(vacant);
        if (j < room) return reference_to(type, group.block(member), nth_bit(vacant, j));
        j -= room;
    }
}

struct Move {
    Word from, to;
};

// Of a source's threads, thread j has its j-th object.
__device__ Move move_of_thread(Pass pass) {
    const unsigned source = thread_in_launch() >> pass.team_bits;
    const unsigned j = threadIdx.x & ((1 << pass.team_bits) - 1);
    if (source >= pass.sources) return {};
    const Group group = Group::of(pass, source);
    const Word live = group.mask(0) & slots_of(pass.type);
    if (j >= __popcll(live)) return {};
    return {reference_to(pass.type, group.block(0), nth_bit(live, j)),
            destination(pass.type, group, j)};
}

// The compiler cannot know that no store touches a later load, so the loads are batched by hand.
template <class Value>
__device__ void copy_run(Move move, Run run) {
    constexpr int kBatch = sizeof(Value) > 8 ? 2 : 4;
    Word from = run.first.address(move.from), to = run.first.address(move.to);
#pragma unroll 1
    for (int left = run.count; left > 0; left -= kBatch) {
        Value values[kBatch] = {};
        for (int i = 0; i < kBatch; ++i, from += run.step) {
            if (i < left) values[i] = *at<Value>(from);
        }
        for (int i = 0; i < kBatch; ++i, to += run.step) {
            if (i < left) *at<Value>(to) = values[i];
        }
    }
}

extern "C" __global__ void copy_objects(Pass pass, const Run* runs, int run_count) {
    const Move move = move_of_thread(pass);
    if (!move.from) return;
    for (int r = 0; r < run_count; ++r) {
        const Run run = runs[r];
        if (run.bytes == 16) copy_run<uint4>(move, run);
        if (run.bytes == 8) copy_run<Word>(move, run);
        if (run.bytes == 4) copy_run<unsigned>(move, run);
        if (run.bytes == 2) copy_run<unsigned short>(move, run);
        if (run.bytes == 1) copy_run<unsigned char>(move, run);
    }
}

// Forwarding pointers overlay the source's data, hence a kernel of their own: fused with the copy,
// one thread's pointer would overwrite a field that another has yet to read.
__device__ Word& forwarding_pointer(Word ref) {
    return at<Word>(address_in(ref) + kHeaderBytes)[slot_in(ref)];
}

extern "C" __global__ void store_forwarding(Pass pass) {
    const Move move = move_of_thread(pass);
    if (move.from) forwarding_pointer(move.from) = move.to;
}

// For a reader who steps through a pass.
extern "C" __global__ void list_moves(Pass pass, Move* moves) {
    if (const Move move = move_of_thread(pass); move.from) moves[thread_in_launch()] = move;
}

// Sums over the warp, all of whose lanes must call it.
__device__ void tally(Word* total, unsigned count) {
    for (int offset = 16; offset; offset /= 2) count += __shfl_down_sync(~0u, count, offset);
    if (lane() == 0 && count) atomicAdd(total, count);
}

// A thread per source. Returns the objects that it moved.
__device__ int update_group(Pass pass, Group group) {
    const int objects = __popcll(group.mask(0) & slots_of(pass.type));
    for (int member = 1, remaining = objects; remaining; ++member) {
        Word& mask = header_of(group.block(member)).mask;
        const Word filled = first_bits(~mask, remaining);
        remaining -= __popcll(filled);
        if ((mask |= filled) == kAllOnes) active(pass.type).clear(group.block(member));
    }
    header_of(group.block(0)).mask = kAllOnes;
    active(pass.type).clear(group.block(0));
    close_block(pass.type, group.block(0));  // nothing allocates before the pass is over
    return objects;
}

extern "C" __global__ void update_blocks(Pass pass, Word* moved) {
    const unsigned source = thread_in_launch();
    tally(moved, source < pass.sources ? update_group(pass, Group::of(pass, source)) : 0);
}

// The bitmap shortcut. R is sorted and starts with the sources, so a reference is stale exactly
// if its block lies before R[B] and is a candidate. Only then is the block itself read.
struct Forwarding {
    const Word* defrag;
    unsigned first_target;

    __device__ explicit Forwarding(Pass pass)
        : defrag(at<Word>(pass.defrag)),
          first_target(at<unsigned>(pass.candidates)[pass.sources]) {}

    __device__ Word operator()(Word ref) const {
        const Word block = block_in(ref);
        const bool is_stale = block < first_target && defrag[block / 64] >> block % 64 & 1;
        return is_stale ? forwarding_pointer(ref) : ref;
    }
};

// The two variants keep a record of each group in a hash table, and work a new address out again
// whenever they meet an old one. A bucket has room for one source.
struct Record {
    unsigned* blocks;
    Word* masks;
    unsigned stride;

    // The table is all the masks and then all the blocks, member by member.
    __device__ static Record of(Pass pass, Word* table, unsigned bucket) {
        unsigned* blocks = reinterpret_cast<unsigned*>(table + (pass.factor + 1) * pass.buckets);
        return {blocks + bucket, table + bucket, pass.buckets};
    }
    __device__ unsigned& block(int member) const { return blocks[member * stride]; }
    __device__ Word& mask(int member) const { return masks[member * stride]; }
};

// The lowest candidate of each bucket may become a source.
extern "C" __global__ void claim_buckets(const Word* defrag, unsigned* owners, unsigned buckets) {
    const unsigned block = thread_in_launch();
    if (block < heap.block_count && defrag[block / 64] >> block % 64 & 1) {
        atomicMin(&owners[block % buckets], block);
    }
}

extern "C" __global__ void split_candidates(const Word* defrag, const unsigned* owners,
                                            unsigned buckets, unsigned* winners, unsigned* losers) {
    const unsigned block = thread_in_launch();
    const bool is_candidate = block < heap.block_count && defrag[block / 64] >> block % 64 & 1;
    const bool has_won = is_candidate && owners[block % buckets] == block;
    write_bitmap(winners, has_won);
    write_bitmap(losers, is_candidate && !has_won);
}

extern "C" __global__ void store_records(Pass pass) {
    if (thread_in_launch() >= pass.sources) return;
    const Group group = Group::of(pass, thread_in_launch());
    const Record record = Record::of(pass, at<Word>(pass.records), group.block(0) % pass.buckets);
    for (int member = 0; member <= pass.factor; ++member) {
        record.block(member) = group.block(member);
        record.mask(member) = group.mask(member);
    }
}

// Shared memory holds the whole table (Recompute-Shared) or only its sources (Recompute-Global).
template <bool kWholeTable>
struct Recomputing {
    Pass pass;
    Word* table;
    const unsigned* sources;

    __device__ explicit Recomputing(Pass pass) : pass(pass) {
        extern __shared__ Word on_chip[];
        Word* in_global = at<Word>(pass.records);
        const unsigned* keys = Record::of(pass, in_global, 0).blocks;
        const unsigned* from = kWholeTable ? reinterpret_cast<unsigned*>(in_global) : keys;
        unsigned* to = reinterpret_cast<unsigned*>(on_chip);
        const unsigned words = pass.buckets * (kWholeTable ? 3 * (pass.factor + 1) : 1);
        for (unsigned i = threadIdx.x; i < words; i += blockDim.x) to[i] = from[i];
        __syncthreads();
        table = kWholeTable ? on_chip : in_global;
        sources = kWholeTable ? Record::of(pass, on_chip, 0).blocks : to;
    }

    __device__ Word operator()(Word ref) const {
        const Word block = block_in(ref);
        const unsigned bucket = unsigned(block) % pass.buckets;
        if (block >= heap.block_count || sources[bucket] != block) return ref;
        const Record record = Record::of(pass, table, bucket);
        if (!(record.mask(0) >> slot_in(ref) & 1)) return ref;  // it was dangling already
        return destination(pass.type, record, __popcll(record.mask(0) & lowest_bits(slot_in(ref))));
    }
};

// What to scan: some columns in the listed blocks of one type, or with type 0 an array of roots.
// Mirrored by SCAN in compaction.py.
struct Scan {
    Word items, columns, length;  // the length counts slots or roots
    int type, column_count;
};

template <class Relocate>
__device__ void rewrite(Pass pass, Scan scan, Word* rewritten) {
    const Relocate relocate(pass);
    unsigned count = 0;
    const auto mend = [&](Word& place) {
        const Word ref = place;
        if (type_in(ref) != pass.type) return;  // null, or another class with the same base
        const Word moved = relocate(ref);
        if (moved == ref) return;
        place = moved;
        ++count;
    };
    for (Word i = thread_in_launch(); i < scan.length; i += gridDim.x * blockDim.x) {
        if (scan.type == 0) {
            mend(at<Word>(scan.items)[i]);
            continue;
        }
        const unsigned capacity = heap.capacity[scan.type], slot = unsigned(i) % capacity;
        const unsigned block = at<unsigned>(scan.items)[unsigned(i) / capacity];
        if (!(header_of(block).mask >> slot & 1)) continue;
        for (int c = 0; c < scan.column_count; ++c) {
            const Column column = at<Column>(scan.columns)[c];
            mend(*at<Word>(column.address(address_of_block(block) | slot)));
        }
    }
    tally(rewritten, count);
}

extern "C" __global__ void rewrite_forwarding(Pass pass, Scan scan, Word* rewritten) {
    rewrite<Forwarding>(pass, scan, rewritten);
}

extern "C" __global__ void __launch_bounds__(1024)
    rewrite_recompute_global(Pass pass, Scan scan, Word* rewritten) {
    rewrite<Recomputing<false>>(pass, scan, rewritten);
}

extern "C" __global__ void __launch_bounds__(1024)
    rewrite_recompute_shared(Pass pass, Scan scan, Word* rewritten) {
    rewrite<Recomputing<true>>(pass, scan, rewritten);
}
