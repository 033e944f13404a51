// The types are libcu++'s, so that CUB and cooperative groups agree with them.
#pragma once
#include <cuda/std/cstdint>

namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;
using ::intmax_t; using ::intptr_t; using ::uintmax_t; using ::uintptr_t;
using ::size_t;
}  // namespace std
