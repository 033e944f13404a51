// One program's module. The user's code comes between the interface and its implementation, so
// that a method can create and call objects of classes that are defined further down.
#include "dispatch.cuh"

// Written by program.py. It includes the user's code, and then defines GPULAB_TYPES(X) as
// X(0, ::Circle) X(1, ::Square) and so on.
#include "generated.cuh"

#include "allocator.cuh"
#include "strategies.cuh"
