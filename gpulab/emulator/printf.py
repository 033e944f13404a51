"""The format strings of CUDA's `printf`."""

import math
import re
import struct
from typing import Protocol

MAX_TEXT_BYTES = 1 << 20
_MAX_ARGUMENTS = 32
_CONVERSION = re.compile(
    rb"%([-+ #0]*)(\*|\d{0,9})(?:\.(\*|\d{0,9}))?(hh|h|ll|l|z|j|t|)([diouxXcspeEfFgGaA%])"
)
_INTEGER_BYTES = {b"hh": 1, b"h": 2, b"": 4}


class Memory(Protocol):
    def read(self, address: int, size: int) -> bytes: ...
    def read_text(self, address: int, limit: int) -> bytes: ...


def render(format: bytes, arguments: int, memory: Memory) -> tuple[bytes, int]:
    """The text, and how many arguments it took. They lie at `arguments`, each aligned."""
    count = 0

    def take(size: int) -> bytes:
        nonlocal arguments, count
        start = arguments + -arguments % size
        arguments, count = start + size, count + 1
        return memory.read(start, size)

    def number(text: bytes) -> int:
        value = int.from_bytes(take(4), "little", signed=True) if text == b"*" else int(text or 0)
        return max(-MAX_TEXT_BYTES, min(value, MAX_TEXT_BYTES))

    def convert(match: re.Match[bytes]) -> bytes:
        flags, kind = match[1].decode(), match[5].decode()
        if kind == "%":
            return b"%"
        if count >= _MAX_ARGUMENTS:
            return match[0]
        width = number(match[2])
        precision = -1 if match[3] is None else number(match[3])
        prefix, may_pad_with_zeros = "", False
        if kind == "c":
            body = take(4)[:1]
        elif kind in "sp":
            address = int.from_bytes(take(8), "little")
            if kind == "p":
                body = f"{address:#x}".encode() if address else b"(nil)"
            else:
                limit = MAX_TEXT_BYTES if precision < 0 else precision
                body = memory.read_text(address, limit) if address else b"(null)"
        elif kind in "diouxX":
            size = _INTEGER_BYTES.get(match[4], 8)
            value = int.from_bytes(take(max(4, size))[:size], "little", signed=kind in "di")
            prefix, body = _integer(value, kind, flags, precision)
            may_pad_with_zeros = precision < 0
        else:
            (real,) = struct.unpack("<d", take(8))
            prefix, body = _real(real, kind, flags, precision)
            may_pad_with_zeros = math.isfinite(real)
        if "-" in flags or width < 0:
            return (prefix.encode() + body).ljust(abs(width))
        if "0" in flags and may_pad_with_zeros:
            body = body.rjust(width - len(prefix), b"0")
        return (prefix.encode() + body).rjust(width)

    return _CONVERSION.sub(convert, format), count


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(value: int, kind: str, flags: str, precision: int) -> tuple[str, bytes]:
    digits = f"{abs(value):{kind if kind in 'oxX' else 'd'}}" if value or precision else ""
    digits = digits.zfill(precision)
    if "#" in flags and kind == "o" and not digits.startswith("0"):
        digits = "0" + digits
    if "#" in flags and kind in "xX" and value:
        return "0" + kind, digits.encode()
    return _sign(value < 0, flags) if kind in "di" else "", digits.encode()


def _real(value: float, kind: str, flags: str, precision: int) -> tuple[str, bytes]:
    sign = _sign(math.copysign(1, value) < 0, flags)
    if kind in "aA" and math.isfinite(value):
        text = _hexadecimal(abs(value), precision)
        return (sign + "0X", text.upper().encode()) if kind == "A" else (sign + "0x", text.encode())
    kind = {"a": "f", "A": "F"}.get(kind, kind)
    spec = f"{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{kind}"
    return sign, format(abs(value), spec).encode()


def _hexadecimal(value: float, precision: int) -> str:
    significand, exponent = value.hex().removeprefix("0x").split("p")
    whole, fraction = significand.split(".")
    if 0 <= precision < len(fraction):
        unit = 16 ** (len(fraction) - precision)
        digits = f"{round(int(whole + fraction, 16) / unit):0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.rstrip("0") if precision < 0 else fraction.ljust(precision, "0")
    return f"{whole}{'.' * bool(fraction)}{fraction}p{exponent}"
