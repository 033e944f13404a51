// Device code has printf, which is built into NVRTC, and no files.
#pragma once

namespace std {
using ::printf;
using ::size_t;
}  // namespace std
