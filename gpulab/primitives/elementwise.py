"""Launches with a thread per element."""

from gpulab import runtime

_THREADS = 256


def for_each(count: int, module: runtime.RawModule, kernel: str, *arguments: object) -> None:
    """Launch at least `count` threads; for none, do nothing."""
    if count:
        module.get_function(kernel)((-(-count // _THREADS),), (_THREADS,), arguments)
