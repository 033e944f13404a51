// NVRTC has the maths functions built in. This adds the constants and the names in std.
#pragma once

#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define NAN __builtin_bit_cast(float, 0x7fc00000u)
#endif
#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000u)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000ull)

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

namespace std {
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;

#define __GPULAB_BOTH(name) using ::name; using ::name##f;
__GPULAB_BOTH(acos) __GPULAB_BOTH(acosh) __GPULAB_BOTH(asin) __GPULAB_BOTH(asinh)
__GPULAB_BOTH(atan) __GPULAB_BOTH(atan2) __GPULAB_BOTH(atanh) __GPULAB_BOTH(cbrt)
__GPULAB_BOTH(ceil) __GPULAB_BOTH(copysign) __GPULAB_BOTH(cos) __GPULAB_BOTH(cosh)
__GPULAB_BOTH(erf) __GPULAB_BOTH(erfc) __GPULAB_BOTH(exp) __GPULAB_BOTH(exp2) __GPULAB_BOTH(expm1)
__GPULAB_BOTH(fabs) __GPULAB_BOTH(fdim) __GPULAB_BOTH(floor) __GPULAB_BOTH(fma) __GPULAB_BOTH(fmax)
__GPULAB_BOTH(fmin) __GPULAB_BOTH(fmod) __GPULAB_BOTH(frexp) __GPULAB_BOTH(hypot)
__GPULAB_BOTH(ilogb) __GPULAB_BOTH(ldexp) __GPULAB_BOTH(lgamma) __GPULAB_BOTH(llrint)
__GPULAB_BOTH(llround) __GPULAB_BOTH(log) __GPULAB_BOTH(log10) __GPULAB_BOTH(log1p)
__GPULAB_BOTH(log2) __GPULAB_BOTH(logb) __GPULAB_BOTH(lrint) __GPULAB_BOTH(lround)
__GPULAB_BOTH(modf) __GPULAB_BOTH(nearbyint) __GPULAB_BOTH(nextafter) __GPULAB_BOTH(pow)
__GPULAB_BOTH(remainder) __GPULAB_BOTH(remquo) __GPULAB_BOTH(rint) __GPULAB_BOTH(round)
__GPULAB_BOTH(scalbn) __GPULAB_BOTH(sin) __GPULAB_BOTH(sinh) __GPULAB_BOTH(sqrt) __GPULAB_BOTH(tan)
__GPULAB_BOTH(tanh) __GPULAB_BOTH(tgamma) __GPULAB_BOTH(trunc)
#undef __GPULAB_BOTH
}  // namespace std
