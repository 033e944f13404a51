"""gpulab: a lab for irregular GPU programming, with a GPU or without one."""

from gpulab.errors import (
    ArgumentError,
    CompileError,
    Error,
    InputError,
    KernelError,
    OutOfMemoryError,
    UnsupportedError,
)
from gpulab.runtime import (
    RawKernel,
    RawModule,
    asarray,
    asnumpy,
    device,
    empty,
    limits,
    profile,
    sanitize,
    trace,
    use,
    zeros,
)

__all__ = [
    "ArgumentError",
    "CompileError",
    "Error",
    "InputError",
    "KernelError",
    "OutOfMemoryError",
    "RawKernel",
    "RawModule",
    "UnsupportedError",
    "asarray",
    "asnumpy",
    "device",
    "empty",
    "limits",
    "profile",
    "sanitize",
    "trace",
    "use",
    "zeros",
]
