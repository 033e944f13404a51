// The translation unit of a recursion. Python holds the last two files in memory.
#include "walk.cuh"

#include "step.cu"       // the user's code
#include "generated.cu"  // entry.cu, filled in
