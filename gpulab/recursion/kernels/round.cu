// Round rows of points or boxes to float32, and report whether any is unsound.

// A thread per number of the result. A point that must become a box is read twice.
extern "C" __global__ void round_rows(const REAL* rows, int width, float* rounded, int new_width,
                                      long long count, REAL largest, int* unsound) {
    const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= count) return;
    const int column = i % new_width % width;
    const REAL* value = rows + i / new_width * width + column;
    const bool inverted = column >= DIMENSIONS && value[-DIMENSIONS] > *value;
    if (inverted || !(fabs(*value) <= largest)) atomicOr(unsound, 1);
    rounded[i] = *value;
}
