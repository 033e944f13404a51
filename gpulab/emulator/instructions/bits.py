"""Logic, shifts and bit fields."""

from gpulab.emulator.handlers.form import Form
from gpulab.emulator.handlers.values import U32, U64, Value, select
from gpulab.emulator.instructions.table import BITS, INTEGERS, instruction

_WORDS = "u32 s32 u64 s64"

# For each mode of prmt, the selectors that the two low bits of its third source stand for.
_PERMUTATIONS = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}


@instruction("and", f"pred {BITS}")
def both(form: Form, a: Value, b: Value) -> Value:
    return a & b


@instruction("or", f"pred {BITS}")
def either(form: Form, a: Value, b: Value) -> Value:
    return a | b


@instruction("xor", f"pred {BITS}")
def differ(form: Form, a: Value, b: Value) -> Value:
    return a ^ b


@instruction("not", f"pred {BITS}")
def invert(form: Form, a: Value) -> Value:
    return ~a


@instruction("cnot", BITS)
def is_zero(form: Form, a: Value) -> Value:
    return (a == 0).to(a.type)


@instruction("lop3", "b32", "own own own own pred")
def look_up(
    form: Form, a: Value, b: Value, c: Value, table: Value, other: Value | None = None
) -> Value | tuple[Value, Value]:
    result = a.like(0)
    for row in range(8):
        matches = (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        result |= matches & -(table >> row & 1)
    if other is None:
        return result
    holds = result != 0
    return result, holds & other if form.one_of("and", "or") == "and" else holds | other


def _left(a: Value, count: Value) -> Value:
    return select(count < a.type.bits, a << count.to(a.type), 0)


def _right(a: Value, count: Value) -> Value:
    if a.type.kind == "s":
        return a >> count.min(a.type.bits - 1).to(a.type)
    return select(count < a.type.bits, a >> count.to(a.type), 0)


def _low_bits(like: Value, count: Value) -> Value:
    return ~_left(like.like(-1), count)


def _clamp_or_wrap(form: Form, count: Value) -> Value:
    return count.min(32) if form.one_of("clamp", "wrap") == "clamp" else count & 31


def _concatenate(high: Value, low: Value) -> Value:
    return high.to(U64) << 32 | low.to(U64)


@instruction("shl", BITS, "own u32")
def shift_left(form: Form, a: Value, count: Value) -> Value:
    return _left(a, count)


@instruction("shr", f"{BITS} {INTEGERS}", "own u32")
def shift_right(form: Form, a: Value, count: Value) -> Value:
    return _right(a, count)


@instruction("shf", "b32")
def funnel_shift(form: Form, low: Value, high: Value, count: Value) -> Value:
    count = _clamp_or_wrap(form, count)
    if form.one_of("l", "r") == "l":
        return _left(high, count) | _right(low, 32 - count)
    return _left(high, 32 - count) | _right(low, count)


@instruction("popc", "b32 b64")
def count_ones(form: Form, a: Value) -> Value:
    return a.call("ctpop").to(U32)


@instruction("clz", "b32 b64")
def count_leading_zeros(form: Form, a: Value) -> Value:
    return a.leading_zeros().to(U32)


@instruction("brev", "b32 b64")
def reverse(form: Form, a: Value) -> Value:
    return a.call("bitreverse")


@instruction("bfind", _WORDS)
def find_highest(form: Form, a: Value) -> Value:
    significant = select(a < 0, ~a, a)
    zeros = significant.leading_zeros().to(U32)
    return select(significant != 0, zeros if form.has("shiftamt") else a.type.bits - 1 - zeros, -1)


@instruction("fns", "b32", "own u32 s32")
def find_nth(form: Form, mask: Value, base: Value, offset: Value) -> Value:
    downwards = offset < 0
    start = select(downwards, 31 - base, base)
    candidates = select(downwards, mask.call("bitreverse"), mask) & ~_low_bits(mask, start)
    candidates = select(offset == 0, candidates & _left(mask.like(1), start), candidates)
    wanted = abs(offset).to(U32).max(1)
    position = mask.like(0)
    for step in (16, 8, 4, 2, 1):
        below = (candidates & _low_bits(mask, position + step)).call("ctpop")
        position = select(below < wanted, position + step, position)
    return select(
        candidates.call("ctpop") >= wanted, select(downwards, 31 - position, position), -1
    )


@instruction("bfe", _WORDS, "own u32 u32")
def extract_field(form: Form, a: Value, position: Value, length: Value) -> Value:
    position, length = position & 255, length & 255
    shifted, mask = _right(a, position), _low_bits(a, length)
    if a.type.kind == "u":
        return shifted & mask
    is_negative = (length != 0) & ((_right(shifted, length - 1) & 1) != 0)
    return select(is_negative, shifted | ~mask, shifted & mask)


@instruction("bfi", "b32 b64", "own own u32 u32")
def insert_field(form: Form, field: Value, into: Value, position: Value, length: Value) -> Value:
    mask = _left(_low_bits(into, length & 255), position & 255)
    return into & ~mask | _left(field, position & 255) & mask


@instruction("bmsk", "b32")
def make_mask(form: Form, position: Value, length: Value) -> Value:
    return _left(_low_bits(length, _clamp_or_wrap(form, length)), _clamp_or_wrap(form, position))


@instruction("szext", "u32 s32", "own u32")
def extend(form: Form, a: Value, length: Value) -> Value:
    spare = 32 - _clamp_or_wrap(form, length)
    return _right(_left(a, spare), spare)


@instruction("prmt", "b32")
def permute(form: Form, low: Value, high: Value, selectors: Value) -> Value:
    source = _concatenate(high, low)
    if mode := form.choice(*_PERMUTATIONS):
        selectors = (source.like(_PERMUTATIONS[mode]) >> (selectors.to(U64) & 3) * 16).to(U32)
    result = low.like(0)
    for index in range(4):
        selector = selectors >> 4 * index
        byte = (source >> (selector.to(U64) & 7) * 8).to(U32) & 255
        result |= select((selector & 8) != 0, (byte >> 7) * 255, byte) << 8 * index
    return result
