// Under nvcc this header brings in much of the C library, and pasted code counts on that.
#pragma once
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include_next <cuda_runtime.h>
