#pragma once

// Tutorials use these, because glibc's stdlib.h happens to declare them.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

namespace std {
using ::abs; using ::labs; using ::llabs;
using ::free; using ::malloc;
using ::size_t;
}  // namespace std
