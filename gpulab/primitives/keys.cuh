// Floats as unsigned integers of the same order, for radix sorts and integer atomics.
#pragma once

namespace gpulab {

__device__ inline unsigned ordered_bits(float value) {
    const unsigned bits = __float_as_uint(value);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

__device__ inline float from_ordered_bits(unsigned bits) {
    return __uint_as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

__device__ inline float infinity() { return __uint_as_float(0x7f800000u); }

}  // namespace gpulab
