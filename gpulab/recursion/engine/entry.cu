// The kernel, as a template that Python fills in. A trailing underscore keeps a name
// apart from those of the step's own parameters.
#include "recursion/engine/private_stacks.cuh"
#include "recursion/engine/shared_stacks.cuh"

template <class Load, class Step, class Skip>
struct Program_ {
    Load load;
    Step step;
    Skip skip;
};

extern "C" __global__ void __launch_bounds__(gpulab::kThreads) ${kernel}(
        const ${root_type}* __restrict__ roots_, int root_count_,
        const ${query_type}* __restrict__ queries_,
        int tasks_, int spacing_, int max_depth_, int near_slots_, int far_slots_,
        unsigned* far_words_, unsigned long long* counters_, int* usage_,
        int* trace_, int trace_rows_,
        void* values_, long long* owners_, const long long* offsets_, int k_${parameters}) {
    using Walk_ = ${walk};
    using Frame_ = Walk_::Frame;
    using Query_ = Walk_::Query;

    const auto load_ = [=](int task_, Frame_& root_, Query_& query_) {
        bool fits_ = true;
        root_ = gpulab::from_row<Frame_${root_columns}>(roots_, root_count_ > 1 ? task_ : 0, fits_);
        query_ = gpulab::from_row<Query_${query_columns}>(queries_, task_, fits_);
        return fits_;
    };
    const auto step_ = [=](Frame_ frame_, int branch_, Walk_& walk_) { ${step_call}; };
    const auto skip_ = [=](Frame_& frame_, int& branch_) { return ${skip_call}; };

    gpulab::Task<Walk_, Program_<decltype(load_), decltype(step_), decltype(skip_)>> task_ = {
        {tasks_, spacing_, max_depth_, near_slots_, far_slots_, far_words_, counters_,
         reinterpret_cast<int2*>(usage_), trace_, trace_rows_},
        {values_, owners_, offsets_, k_},
        {load_, step_, skip_},
    };
    gpulab::${strategy}(task_);
}
