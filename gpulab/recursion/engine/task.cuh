// One thread's part in one task: what all strategies do alike.
#pragma once
#include "stack.cuh"
#include "walk.cuh"

namespace gpulab {

// A number from the host's table, on its way into a field of whatever arithmetic type.
template <class Source>
struct Cell {
    Source value;
    bool& fits;

    template <class Field, class = decltype(Field(1) * Field(1))>
    __device__ operator Field() const {
        const bool whole = Field(0.5) != 0.5;
        if (whole && (Source(Field(value)) != value || (Field(value) < 1) != (value < 1))) {
            fits = false;
        }
        return Field(value);
    }
};

// Fill a struct's fields, in order, from a row of numbers. Fields beyond the row are zero.
template <class Struct, int... kColumns, class Source>
__device__ Struct from_row(const Source* table, int row, bool& fits) {
    return Struct{Cell<Source>{table[size_t(row) * sizeof...(kColumns) + kColumns], fits}...};
}

// Program is the user's side: load(task, root, query), step(frame, branch, walk), skip(...).
template <class UserWalk, class Program>
struct Task {
    using Frame = typename UserWalk::Frame;
    using Group = Owner;
    using Member = Thread;

    Job job;
    Output output;
    Program program;
    UserWalk walk;
    int peak, frames, round;

    __device__ Frame begin(Team& team, int task) {
        Frame root;
        if (!program.load(task, root, walk.query)) job.fail(Failure::unfit_input, task);
        walk.task = task;
        walk.results.begin(team, output, task);
        peak = 1, frames = 0, round = 0;
        return root;
    }

    // Call the user's step, and return how many children it pushed.
    __device__ int step(const Frame& frame, int branch, Children<Frame>& children) {
        walk.children = &children;
        walk.pushes = 0;
        program.step(frame, branch, walk);
        if (walk.pushes <= kPushes) return walk.pushes;
        job.fail(Failure::too_many_pushes, walk.task);
        return 0;
    }

    __device__ void finish(Team& team) {
        walk.results.finish(team, output, walk.task);
        if (team.rank() == 0) job.usage[walk.task] = {peak, frames};
    }

    __device__ bool may_enter(int depth) const {
        if (!kLimitDepth || depth <= job.max_depth) return true;
        job.fail(Failure::too_deep, walk.task);
        return false;
    }

    __device__ bool may_grow(const Stack<Frame>& stack, int entries) {
        peak = max(peak, entries);
        if (stack.holds(entries)) return true;
        job.fail(Failure::stack_full, walk.task);
        return false;
    }

    __device__ void trace_pop(int slot, const Entry<Frame>& entry, int lanes) const {
        if constexpr (kTrace) {
            const auto at = atomicAdd(&job.counters[2], 1);
            if (at >= job.trace_rows) return;
            const int row[] = {walk.task, slot, entry.round_pushed(), round, lanes,
                               int(entry.words[0])};
            for (int i = 0; i < 6; ++i) job.trace[6 * at + i] = row[i];
        }
    }
};

// A group takes every so-manyth task, since the grid is capped to bound the memory for spills.
template <class Group>
__device__ int first_task() {
    return blockIdx.x * (kThreads / Group::kSize) + threadIdx.x / Group::kSize;
}

template <class Group>
__device__ int task_stride() {
    return gridDim.x * (kThreads / Group::kSize);
}

}  // namespace gpulab
