// What Python fixes when it compiles a recursion, and what it passes to each launch.
#pragma once
#include "primitives/groups.cuh"

namespace gpulab {

constexpr int kThreads = 128;  // per block
using WholeBlock = Block<kThreads>;

using Owner = GPULAB_OWNER;  // who shares a stack
using Team = GPULAB_TEAM;    // who shares a task: the Owner if cooperative, else a Thread
constexpr bool kPackets = Owner::kSize > Team::kSize;

enum class Placement { shared, local, global };
constexpr Placement kPlacement = Placement::GPULAB_PLACEMENT;
constexpr int kLocalSlots = GPULAB_LOCAL_SLOTS;  // per thread

constexpr int kBranches = GPULAB_BRANCHES;  // calls of the step per frame
constexpr int kPushes = GPULAB_PUSHES;      // the most that one call may push
constexpr bool kLimitDepth = GPULAB_LIMIT_DEPTH;
constexpr bool kTrace = GPULAB_TRACE;

using Value = GPULAB_VALUE;  // a result is kWidth of these
constexpr int kWidth = GPULAB_WIDTH;

// In rising order of importance: a full stack only calls for another try.
enum class Failure { stack_full = 1, too_deep, too_many_pushes, unfit_input };

struct Job {
    int tasks;
    int spacing;  // above 1, a sample of the tasks is run
    int max_depth;
    int near_slots;  // of each stack, in shared or local memory
    int far_slots;   // of each stack, in global memory
    unsigned* far_words;
    unsigned long long* counters;  // the worst failure; tasks handed out; rows of trace
    int2* usage;                   // per task: peak entries on its stack, frames popped
    int* trace;
    int trace_rows;

    // A trap would ruin the GPU's context, so a failure is reported instead.
    __device__ void fail(Failure why, int task) const {
        atomicMax(&counters[0], (unsigned long long)why << 32 | ~unsigned(task));
    }
};

struct Output {
    void* values;
    long long* owners;         // list: the task of each value
    const long long* offsets;  // list: where each task's values start
    int k;                     // smallest: how many to keep
};

}  // namespace gpulab
