// Hierarchical bitmaps over the heap's blocks: a bit above the leaves says "that word is not zero".
// The levels agree between kernels. During one, a search is only a hint.
#pragma once
#include "state.cuh"

namespace gpulab {

struct Bitmap {
    unsigned number;

    __device__ Word& word(unsigned level, unsigned index) const {
        Word* words = at<Word>(heap.bitmaps) + number * heap.bitmap_words;
        return words[heap.level_start[level] + index];
    }

    // `set` and `clear` wait until this very thread has flipped the bit. A clear that overtakes
    // the set before it therefore waits for that set, and neither is lost.
    __device__ void set(unsigned index) const {
        for (unsigned level = 0; level < heap.levels; ++level, index /= 64) {
            const Word bit = 1ull << index % 64;
            Word before;
            do {
                note(kBitmapAtomic);
                before = atomicOr(&word(level, index / 64), bit);
            } while (before & bit);
            if (before != 0) return;  // only a word's first bit concerns the level above
        }
    }

    __device__ void clear(unsigned index, unsigned level = 0) const {
        for (; level < heap.levels; ++level, index /= 64) {
            const Word bit = 1ull << index % 64;
            Word before;
            do {
                note(kBitmapAtomic);
                before = atomicAnd(&word(level, index / 64), ~bit);
            } while (!(before & bit));
            if (before != bit) return;  // and only its last
        }
    }

    // Of the threads that try for one bit, one succeeds.
    __device__ bool try_clear(unsigned index) const {
        const Word bit = 1ull << index % 64;
        note(kBitmapAtomic);
        const Word before = atomicAnd(&word(0, index / 64), ~bit);
        if (before == bit) clear(index / 64, 1);
        return before & bit;
    }

    // Some set bit, or kNoBlock. Six bits of `turn` say where in each word the search starts, which
    // sends threads that search at the same time down different paths. It never starts above the
    // highest set bit: all such searches would wrap around to the lowest.
    __device__ unsigned find(unsigned turn) const {
        unsigned index = 0;
        for (int level = heap.levels - 1; level >= 0; --level, turn >>= 6) {
            const Word bits = poll(word(level, index));
            if (!bits) return kNoBlock;
            const unsigned start = turn % 64 * (64 - __clzll(bits)) / 64;
            index = 64 * index + start + __ffsll(bits >> start) - 1;
        }
        return index;
    }

    // The last two are for bitmaps that no thread is changing.
    __device__ bool has(unsigned index) const { return word(0, index / 64) >> index % 64 & 1; }

    template <class Visitor>
    __device__ void for_each(Visitor visit) const {
        for (unsigned group = 0; 4096ull * group < heap.block_count; ++group) {
            for (Word words = word(1, group); words; words &= words - 1) {
                const unsigned index = 64 * group + __ffsll(words) - 1;
                for (Word bits = word(0, index); bits; bits &= bits - 1) {
                    visit(64 * index + __ffsll(bits) - 1);
                }
            }
        }
    }
};

__device__ inline Bitmap free_blocks() { return {0}; }
__device__ inline Bitmap allocated(int type) { return {2u * type - 1}; }
__device__ inline Bitmap active(int type) { return {2u * type}; }  // allocated and not full

}  // namespace gpulab
