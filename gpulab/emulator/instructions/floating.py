"""Floating-point arithmetic in all precisions.

Approximate instructions are computed more exactly than hardware does, within the same bounds.
"""

import inspect
import math
import operator
from collections.abc import Callable

from gpulab.emulator.handlers.form import Form
from gpulab.emulator.handlers.values import F64, U16, U32, Value, select
from gpulab.emulator.instructions.rounding import (
    ROUNDINGS,
    canonical,
    flush,
    narrow,
    rounded,
    sum_rounded_to_odd,
    widen,
)
from gpulab.emulator.instructions.table import FLOATS, HALVES, instruction

_ALL = f"{FLOATS} {HALVES}"
_Meaning = Callable[..., Value]


def decode(operand: Value, type_name: str, flushes: bool = False) -> list[Value]:
    """The one or two numbers in an operand, low half first."""
    name = type_name.removesuffix("x2")
    if name == type_name:
        numbers = [operand if operand.type.kind == "f" else widen(operand, name)]
    else:
        numbers = [widen(operand.to(U16), name), widen((operand >> 16).to(U16), name)]
    return [flush(number, name) for number in numbers] if flushes else numbers


def encode(numbers: list[Value], type_name: str, flushes: bool = False) -> Value:
    """The inverse of `decode`, rounding to nearest."""
    name = type_name.removesuffix("x2")
    if name in ("f32", "f64"):
        return canonical(flush(numbers[0], name) if flushes else numbers[0])
    halves = [narrow(number, name, "rn") for number in numbers]
    if flushes:
        halves = [select((half & 0x7C00) == 0, half & 0x8000, half) for half in halves]
    return halves[0] if name == type_name else halves[0].to(U32) | halves[1].to(U32) << 16


def clamp(form: Form, number: Value) -> Value:
    if form.has("sat"):
        return select(number > 0, number.min(1), 0)
    return select(number <= 0, number.like(0), number) if form.has("relu") else number


def _arithmetic(opcode: str, types: str, by_lane: bool = False) -> Callable[[_Meaning], _Meaning]:
    """Enter a function of plain numbers, with the flushing and clamping that all of them share."""

    def enter(meaning: _Meaning) -> _Meaning:
        def apply(form: Form, *operands: Value) -> Value:
            name, flushes = form.types[0], form.has("ftz")
            if len(form.types) > 1:
                form.refuse(form.types[1])
            # On doubles, only the rough approximations flush, and they do so themselves.
            flushes = flushes and name != "f64"
            columns = zip(*(decode(operand, name, flushes) for operand in operands), strict=True)
            numbers = [clamp(form, meaning(form, *column)) for column in columns]
            return encode(numbers, name, flushes)

        apply.__signature__ = inspect.signature(meaning)  # type: ignore[attr-defined]
        instruction(opcode, types, by_lane=by_lane)(apply)
        return meaning

    return enter


def _exactly(form: Form, operation: _Meaning, *operands: Value) -> Value:
    roundings = ROUNDINGS if form.types[0] in ("f32", "f64") else ("rn",)
    return rounded(form.choice(*roundings), operation, *operands)


@_arithmetic("add", _ALL)
def add(form: Form, a: Value, b: Value) -> Value:
    return _exactly(form, operator.add, a, b)


@_arithmetic("sub", _ALL)
def subtract(form: Form, a: Value, b: Value) -> Value:
    return _exactly(form, operator.sub, a, b)


@_arithmetic("mul", _ALL)
def multiply(form: Form, a: Value, b: Value) -> Value:
    return _exactly(form, operator.mul, a, b)


@_arithmetic("fma", FLOATS)
@_arithmetic("mad", FLOATS)
def multiply_add(form: Form, a: Value, b: Value, c: Value) -> Value:
    return _exactly(form, lambda a, b, c: a.call("fma", b, c), a, b, c)


@_arithmetic("fma", HALVES)
def multiply_add_halves(form: Form, a: Value, b: Value, c: Value) -> Value:
    return _exactly(form, sum_rounded_to_odd, a * b, c)


@_arithmetic("div", FLOATS)
def divide(form: Form, a: Value, b: Value) -> Value:
    if form.choice("approx", "full") == "approx":  # a * (1 / b), where 1 / b can underflow
        return select(abs(b) > 2.0**126, a * (0 / b), a / b)
    return _exactly(form, operator.truediv, a, b)


def _roughly(operation: _Meaning, a: Value) -> Value:
    """The `.approx.ftz.f64` instructions see and give only the upper word of a double."""
    upper = -1 << 32
    result = flush(operation(flush((a.view("u") & upper).view("f"), "f64")), "f64")
    bits = result.view("u") + (1 << 31) & upper
    return select(result.is_nan() | a.is_nan(), bits.like(0x7FFFFFFF << 32), bits).view("f")


@_arithmetic("rcp", FLOATS)
def reciprocal(form: Form, a: Value) -> Value:
    if form.has("approx") and a.type == F64:
        return _roughly(lambda a: 1 / a, a)
    return _exactly(form, lambda a: 1 / a, a)


@_arithmetic("sqrt", FLOATS)
def square_root(form: Form, a: Value) -> Value:
    form.has("approx")
    return _exactly(form, lambda a: a.call("sqrt"), a)


@_arithmetic("rsqrt", FLOATS)
def reciprocal_square_root(form: Form, a: Value) -> Value:
    form.one_of("approx")
    if form.has("ftz") and a.type == F64:
        return _roughly(lambda a: 1 / a.call("sqrt"), a)
    return (1 / a.to(F64).call("sqrt")).to(a.type)


def _enter_approximation(opcode: str, types: str, function: str) -> None:
    @_arithmetic(opcode, types, by_lane=True)
    def approximate(form: Form, a: Value) -> Value:
        form.one_of("approx")
        return a.to(F64).call(function).to(a.type)


_enter_approximation("sin", "f32", "sin")
_enter_approximation("cos", "f32", "cos")
_enter_approximation("lg2", "f32", "log2")
_enter_approximation("ex2", f"f32 {HALVES}", "exp2")
_enter_approximation("tanh", f"f32 {HALVES}", "tanh")


def _extreme(form: Form, a: Value, b: Value, is_maximum: bool) -> Value:
    """A number wins against a NaN, and zeros are ordered by their signs."""
    sign = (a.view("u") ^ b.view("u")).view("f")
    if form.has("abs"):
        a, b = abs(a), abs(b)
    a_is_less = (a < b) | (a == b) & (a.view("s") < 0)
    result = select(a.is_nan(), b, select(b.is_nan() | (a_is_less ^ is_maximum), a, b))
    if form.has("NaN"):
        result = select(a.is_nan() | b.is_nan(), a.like(math.nan), result)
    return result.call("copysign", sign) if form.has("xorsign") else result


@_arithmetic("min", _ALL)
def minimum(form: Form, a: Value, b: Value) -> Value:
    return _extreme(form, a, b, is_maximum=False)


@_arithmetic("max", _ALL)
def maximum(form: Form, a: Value, b: Value) -> Value:
    return _extreme(form, a, b, is_maximum=True)


@_arithmetic("abs", _ALL)
def absolute(form: Form, a: Value) -> Value:
    return abs(a)


@_arithmetic("neg", _ALL)
def negate(form: Form, a: Value) -> Value:
    return -a


@instruction("copysign", FLOATS)
def copy_sign(form: Form, sign: Value, magnitude: Value) -> Value:
    return magnitude.call("copysign", sign)
