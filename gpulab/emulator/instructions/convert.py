"""`cvt`, between all integer and floating-point types."""

import operator

from gpulab.emulator.handlers.form import TYPES, Form
from gpulab.emulator.handlers.values import F32, F64, U32, Type, Value, select
from gpulab.emulator.instructions.floating import clamp, decode
from gpulab.emulator.instructions.integer import saturate
from gpulab.emulator.instructions.rounding import (
    FORMATS,
    ROUNDINGS,
    canonical,
    flush,
    narrow,
    rounded,
    sum_rounded_to_odd,
)
from gpulab.emulator.instructions.table import FLOATS, HALVES, INTEGERS, handler
from gpulab.errors import UnsupportedError

_TO_INTEGRAL = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_SOURCES = f"u8 s8 {INTEGERS} {FLOATS} f16 bf16"


def _float_to_integer(number: Value, type: Type, was_double: bool) -> Value:
    """Out of range is clamped. A NaN gives 0, or the top bit if either side has 64 bits."""
    result = number.max(type.lowest).to(type)
    result = select(number >= type.highest + 1, result.like(type.highest), result)
    for_nan = 1 << type.bits - 1 if was_double or type.bits == 64 else 0
    return select(number.is_nan(), result.like(for_nan), result)


def _integer_to_float(integer: Value, name: str, rounding: str) -> Value:
    """Rounded to the target if the CPU can do so; else a double that is safe to round again."""
    if name in ("f32", "f64") and rounding == "rn":
        return integer.to(TYPES[name])
    if integer.type.bits < 64:
        return integer.to(F64)
    high = (integer >> 32).to(integer.type.resized(32)).to(F64) * 2.0**32
    low = integer.to(U32).to(F64)
    if name == "f64":
        return rounded(rounding, operator.add, high, low)
    return sum_rounded_to_odd(high, low)


def _round_to_format(form: Form, number: Value, name: str, rounding: str) -> Value:
    number = clamp(form, number)
    if form.has("satfinite"):
        number = number.to(F64)
        largest = number.like(FORMATS[name].largest)
        number = select(abs(number) > largest, largest.call("copysign", number), number)
    if name == "f64":
        return number.to(F64)
    if name == "f32":
        exact = number.to(F32) if rounding == "rn" else narrow(number.to(F64), name, rounding)
        return canonical(flush(exact.view("f"), name) if form.has("ftz") else exact.view("f"))
    bits = narrow(number.to(F64), name, rounding)
    return bits << 13 if name == "tf32" else bits


def _convert(form: Form, value: Value, target: str, source: str) -> Value:
    if source not in FORMATS and target not in FORMATS:
        return saturate(value, TYPES[target]) if form.has("sat") else value.to(TYPES[target])
    flushes = form.has("ftz")
    rounding = form.choice(*ROUNDINGS, *["rna"] * (target == "tf32")) or "rn"
    if source not in FORMATS:
        return _round_to_format(form, _integer_to_float(value, target, rounding), target, rounding)
    (number,) = decode(value, source, flushes and source == "f32")
    if target not in FORMATS:
        form.has("sat")
        integral = number.call(_TO_INTEGRAL[form.one_of(*_TO_INTEGRAL)])
        return _float_to_integer(integral, TYPES[target], was_double=source == "f64")
    if to_integral := form.choice(*_TO_INTEGRAL):
        number = number.call(_TO_INTEGRAL[to_integral])
    return _round_to_format(form, number, target, rounding)


@handler("cvt", f"u8 s8 {INTEGERS} {FLOATS} {HALVES} tf32")
def convert(form: Form) -> None:
    if len(form.types) != 2 or form.types[1] not in _SOURCES.split():
        form.choice(*ROUNDINGS, *_TO_INTEGRAL)
        form.refuse_others()
        raise UnsupportedError("these types are not supported")
    target, source = form.types
    element = target.removesuffix("x2")
    form.expect_operands(2 if element == target else 3)
    *high, low = (
        _convert(form, form.read(operand, TYPES[source], may_be_wider=True), element, source)
        for operand in form.operands[1:]
    )
    result = high[0].to(U32) << 16 | low.to(U32) if high else low
    form.write(form.operands[0], result, may_be_wider=True)
