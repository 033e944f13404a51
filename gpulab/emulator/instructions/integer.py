"""Integer arithmetic, with carry chains."""

from gpulab.emulator.handlers.form import Form
from gpulab.emulator.handlers.values import F64, S32, S64, U64, Type, Value, select
from gpulab.emulator.instructions.table import INTEGERS, instruction
from gpulab.errors import CompileError

_CHAINED = "u32 s32 u64 s64"


def saturate(value: Value, type: Type) -> Value:
    if type.lowest > value.type.lowest:
        value = value.max(type.lowest)
    if type.highest < value.type.highest:
        value = value.min(type.highest)
    return value.to(type)


def _sum(form: Form, a: Value, b: Value, with_carry: bool = False) -> Value:
    if a.type == S32 and not with_carry and form.has("sat"):
        return saturate(a.to(S64) + b.to(S64), S32)
    a, b = a.view("u"), b.view("u")
    partial = a + b
    total = partial + form.carry.to(a.type) if with_carry else partial
    if form.has("cc"):
        form.carry = (partial < a) | (total < partial)
    return total


def _difference(form: Form, a: Value, b: Value, with_borrow: bool = False) -> Value:
    """The flag is the carry of a + ~b + 1, so it is clear after a borrow.

    The ISA does not say so, but NVIDIA's 128-bit division reads it with an `addc`.
    """
    if a.type == S32 and not with_borrow and form.has("sat"):
        return saturate(a.to(S64) - b.to(S64), S32)
    a, b = a.view("u"), b.view("u")
    partial = a - b
    total = partial - (form.carry ^ 1).to(a.type) if with_borrow else partial
    if form.has("cc"):
        form.carry = (a >= b) & (total <= partial)
    return total


def _high_product_64(a: Value, b: Value) -> Value:
    """By long multiplication of 32-bit digits, which vectors can do."""
    x, y, digit = a.to(U64), b.to(U64), 0xFFFFFFFF
    first = (x >> 32) * (y & digit) + ((x & digit) * (y & digit) >> 32)
    second = (x & digit) * (y >> 32) + (first & digit)
    high = ((x >> 32) * (y >> 32) + (first >> 32) + (second >> 32)).to(a.type)
    return high - (a >> 63 & b) - (b >> 63 & a) if a.type.kind == "s" else high


def _product(form: Form, a: Value, b: Value) -> Value:
    part, bits = form.one_of("lo", "hi", "wide"), a.type.bits
    if part == "lo":
        return a * b
    if bits == 64 and part == "wide":
        raise CompileError(".wide needs a type of 16 or 32 bits")
    if bits == 64:
        return _high_product_64(a, b)
    whole = a.to(a.type.resized(2 * bits)) * b.to(a.type.resized(2 * bits))
    return whole if part == "wide" else (whole >> bits).to(a.type)


def _product_24(form: Form, a: Value, b: Value) -> Value:
    wide = a.type.resized(64)
    whole = (a << 8 >> 8).to(wide) * (b << 8 >> 8).to(wide)
    return (whole >> 16 if form.one_of("lo", "hi") == "hi" else whole).to(a.type)


@instruction("add", INTEGERS)
def add(form: Form, a: Value, b: Value) -> Value:
    return _sum(form, a, b)


@instruction("addc", _CHAINED)
def add_with_carry(form: Form, a: Value, b: Value) -> Value:
    return _sum(form, a, b, with_carry=True)


@instruction("sub", INTEGERS)
def subtract(form: Form, a: Value, b: Value) -> Value:
    return _difference(form, a, b)


@instruction("subc", _CHAINED)
def subtract_with_borrow(form: Form, a: Value, b: Value) -> Value:
    return _difference(form, a, b, with_borrow=True)


@instruction("mul", INTEGERS)
def multiply(form: Form, a: Value, b: Value) -> Value:
    return _product(form, a, b)


@instruction("mad", INTEGERS, "own own wide")
def multiply_add(form: Form, a: Value, b: Value, c: Value) -> Value:
    return _sum(form, _product(form, a, b), c)


@instruction("madc", _CHAINED, "own own wide")
def multiply_add_with_carry(form: Form, a: Value, b: Value, c: Value) -> Value:
    return _sum(form, _product(form, a, b), c, with_carry=True)


@instruction("mul24", "u32 s32")
def multiply_24(form: Form, a: Value, b: Value) -> Value:
    return _product_24(form, a, b)


@instruction("mad24", "u32 s32")
def multiply_add_24(form: Form, a: Value, b: Value, c: Value) -> Value:
    return _sum(form, _product_24(form, a, b), c)


@instruction("sad", INTEGERS)
def add_absolute_difference(form: Form, a: Value, b: Value, c: Value) -> Value:
    return a.max(b) - a.min(b) + c


def _quotient(a: Value, b: Value) -> Value:
    """Whatever the operands, the CPU must not trap."""
    overflows = (b == -1) & (a.type.kind == "s")
    divisor = select((b == 0) | overflows, b.like(1), b)
    # Doubles divide small integers exactly, and in vectors.
    quotient = a / divisor if a.type.bits == 64 else (a.to(F64) / divisor.to(F64)).to(a.type)
    return select(overflows, -a, quotient)


@instruction("div", "u16 u32 s16 s32")
@instruction("div", "u64 s64", by_lane=True)
def divide(form: Form, a: Value, b: Value) -> Value:
    """PTX leaves a division by zero unspecified. Here it gives all ones."""
    return select(b != 0, _quotient(a, b), -1)


@instruction("rem", "u16 u32 s16 s32")
@instruction("rem", "u64 s64", by_lane=True)
def remainder(form: Form, a: Value, b: Value) -> Value:
    return select(b != 0, a - _quotient(a, b) * b, -1)


@instruction("abs", "s16 s32 s64")
def absolute(form: Form, a: Value) -> Value:
    return abs(a)


@instruction("neg", "s16 s32 s64")
def negate(form: Form, a: Value) -> Value:
    return -a


def relu(form: Form, value: Value) -> Value:
    return value.max(0) if value.type.kind == "s" and form.has("relu") else value


@instruction("min", INTEGERS)
def minimum(form: Form, a: Value, b: Value) -> Value:
    return relu(form, a.min(b))


@instruction("max", INTEGERS)
def maximum(form: Form, a: Value, b: Value) -> Value:
    return relu(form, a.max(b))
