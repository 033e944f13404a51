// Gives the objects of a discarded "malloc" heap back to CUDA. It has a module to itself because
// loading one that mentions `free` fixes the size of CUDA's heap.
#include "state.cuh"

using namespace gpulab;

extern "C" __global__ void free_objects(const Word* refs, long long count) {
    if (thread_in_launch() < count) free(at<Word>(refs[thread_in_launch()] & lowest_bits(56)) - 1);
}
