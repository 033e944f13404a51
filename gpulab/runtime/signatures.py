"""Kernels' names and parameter types, recovered from mangled names. See probe.cuh."""

import re
from dataclasses import dataclass

PROBE_NAMESPACE = "__gpulab_probe"


@dataclass(frozen=True)
class CType:
    """The type of a parameter passed by value, or of what a pointer parameter points to."""

    kind: str
    size: int
    lanes: int
    passing: str


def probe(kernel: str) -> str:
    """The name expression whose mangled name holds the signature of `kernel`."""
    return f"&{PROBE_NAMESPACE}::_signature<decltype({PROBE_NAMESPACE}::_describe({kernel}))>"


def decode(mangled_probe: str) -> tuple[CType, ...]:
    codes = map(int, re.findall(r"Ly(\d+)E", mangled_probe))
    return tuple(
        CType(chr(code >> 8 & 255), code >> 24, code >> 16 & 255, chr(code & 255)) for code in codes
    )


def plain_name(symbol: str) -> str:
    """`ns::scan` for `_ZN2ns4scanEPi`. A template's symbol is returned as it is."""
    prefix = re.match(r"_Z(N?)", symbol)
    if not prefix:
        return symbol
    parts, rest = [], symbol[prefix.end() :]
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
        if not prefix[1]:
            break
    if not parts or rest.startswith("I"):
        return symbol
    return "::".join(part for part in parts if not part.startswith(("_GLOBAL__N", "_INTERNAL_")))
