"""PTX to machine code with nvJitLink, which needs no GPU.

The driver could do this too, but it rejects PTX that is newer than itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpulab import cache
from gpulab.errors import CompileError
from gpulab.runtime import sources, toolkit

_REPORT = re.compile(
    r"Function properties for (\S+)\n"
    r"\D*(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n"
    r"[^\n]*Used (\d+) registers"
)
_FRAME = re.compile(r"Function properties for (\S+)\n\D*(\d+) bytes stack frame")


@dataclass(frozen=True)
class Usage:
    """What one thread of a kernel needs, not counting the functions that it calls."""

    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    registers: int


@dataclass(frozen=True)
class Assembly:
    cubin: bytes
    usage: dict[str, Usage]  # by PTX symbol
    frames: dict[str, int]  # the bytes of stack that one call takes, for device functions too


def assemble(ptx: str, architecture: str, options: Sequence[str] = ()) -> Assembly:
    """Assemble for a GPU such as "sm_75". Of the compiler's options, some concern this step."""
    registers = sources.option_values(options, "--?maxrregcount")
    for_ptxas = sources.option_values(options, "-Xptxas", "--ptxas-options")
    for_ptxas += [f"--fmad={value}" for value in sources.option_values(options, "--?fmad")]
    flags = [
        f"-arch={architecture}",
        "-lineinfo",
        "-no-cache",  # a hit in nvJitLink's own cache would come without the report
        *(f"-maxrregcount={count}" for count in registers),
        *(f"-Xptxas={option}" for option in ("-v", *for_ptxas)),
    ]
    key = cache.key(toolkit.library_stamp("nvJitLink"), flags, ptx)
    log, _, cubin = cache.fetch("cubin", key, lambda: _link(ptx, flags)).partition(b"\0")
    report = log.decode(errors="replace")
    usage = {symbol: Usage(*map(int, figures)) for symbol, *figures in _REPORT.findall(report)}
    return Assembly(cubin, usage, {symbol: int(size) for symbol, size in _FRAME.findall(report)})


def _link(ptx: str, flags: list[str]) -> bytes:
    """The assembler's report, a zero byte, and the cubin."""
    from cuda.bindings import nvjitlink

    try:
        linker = nvjitlink.create(len(flags), flags)
    except nvjitlink.nvJitLinkError as error:
        raise CompileError(f"the assembler refuses {' '.join(flags)}: {error}") from None

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(nvjitlink, f"get_{what}_size")(linker))
        getattr(nvjitlink, f"get_{what}")(linker, buffer)
        return bytes(buffer)

    try:
        text = ptx.encode() + b"\0"
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel.ptx")
        nvjitlink.complete(linker)
        return fetch("info_log").replace(b"\0", b"") + b"\0" + fetch("linked_cubin")
    except nvjitlink.nvJitLinkError as error:
        log = fetch("error_log").replace(b"\0", b"").decode(errors="replace").strip()
        raise CompileError(log or str(error)) from None
    finally:
        nvjitlink.destroy(linker)
