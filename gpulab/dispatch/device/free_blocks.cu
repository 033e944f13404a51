// Gives a closed program's objects back to CUDA's heap. A slot that was never used is null.
__global__ void free_blocks(void** slots, long long count) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i < count) free(slots[i]);
}
