"""Comparisons and selections."""

import math
import operator
from collections.abc import Callable

from gpulab.emulator.handlers.form import TYPES, Form
from gpulab.emulator.handlers.values import U32, Type, Value, select
from gpulab.emulator.instructions.floating import decode
from gpulab.emulator.instructions.rounding import FORMATS
from gpulab.emulator.instructions.table import BITS, FLOATS, HALVES, INTEGERS, instruction
from gpulab.errors import CompileError

_Binary = Callable[[Value, Value], Value]

COMPARISONS: dict[str, _Binary] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_UNORDERED = {f"{name}u": name for name in COMPARISONS}
_COMBINATIONS: dict[str, _Binary] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_ONES = {"f32": 0x3F800000, "f16": 0x3C00, "bf16": 0x3F80}
_SCALARS = f"{BITS} {INTEGERS} {FLOATS}"


def _compare_floats(name: str, a: Value, b: Value) -> Value:
    is_unordered = a.is_nan() | b.is_nan()
    if name in ("nan", "num"):
        return is_unordered if name == "nan" else ~is_unordered
    if name in _UNORDERED:
        return COMPARISONS[_UNORDERED[name]](a, b) | is_unordered
    return (a < b) | (a > b) if name == "ne" else COMPARISONS[name](a, b)


def _compare(form: Form, a: Value, b: Value) -> list[Value]:
    """One predicate, or one for each half."""
    type_name = form.types[-1]
    if type_name in f"{FLOATS} {HALVES}".split():
        name, flushes = form.one_of(*COMPARISONS, *_UNORDERED, "num", "nan"), form.has("ftz")
        pairs = zip(decode(a, type_name, flushes), decode(b, type_name, flushes), strict=True)
        return [_compare_floats(name, x, y) for x, y in pairs]
    name = form.one_of(*COMPARISONS, *_UNSIGNED)
    if name in _UNSIGNED:
        return [COMPARISONS[_UNSIGNED[name]](a.view("u"), b.view("u"))]
    return [COMPARISONS[name](a, b)]


def _combine(form: Form, holds: Value, other: Value | None) -> Value:
    return holds if other is None else _COMBINATIONS[form.one_of(*_COMBINATIONS)](holds, other)


@instruction("setp", f"{_SCALARS} {HALVES}", "last last pred")
def set_predicate(form: Form, a: Value, b: Value, c: Value | None = None) -> tuple[Value, Value]:
    first, *high = _compare(form, a, b)
    return _combine(form, first, c), _combine(form, high[0] if high else ~first, c)


@instruction("set", f"u16 s16 u32 s32 f32 {HALVES}", "last last pred")
def set_value(form: Form, a: Value, b: Value, c: Value | None = None) -> Value:
    """Truth is 1.0 in a floating-point result, and all ones in an integer."""
    parts = [_combine(form, holds, c) for holds in _compare(form, a, b)]
    type = Type("u", TYPES[form.types[0]].bits // len(parts))
    truth = form.code.constant(type, _ONES.get(form.types[0].removesuffix("x2"), -1))
    low, *high = (select(holds, truth, 0) for holds in parts)
    return low.to(U32) | high[0].to(U32) << 16 if high else low


@instruction("selp", _SCALARS, "own own pred")
def select_by_predicate(form: Form, a: Value, b: Value, condition: Value) -> Value:
    return select(condition, a, b)


@instruction("slct", _SCALARS, "own own last")
def select_by_sign(form: Form, a: Value, b: Value, c: Value) -> Value:
    if form.types[1:] not in (["s32"], ["f32"]):
        raise CompileError("its second type is .s32 or .f32")
    return select((decode(c, "f32", form.has("ftz"))[0] if c.type.kind == "f" else c) >= 0, a, b)


@instruction("testp", FLOATS)
def classify(form: Form, a: Value) -> Value:
    is_finite = abs(a) < math.inf
    is_subnormal = (a != 0) & (abs(a) < FORMATS[form.types[0]].smallest_normal)
    classes = {
        "finite": is_finite,
        "infinite": abs(a) == math.inf,
        "number": ~a.is_nan(),
        "notanumber": a.is_nan(),
        "normal": is_finite & ~is_subnormal,  # PTX counts zero as normal
        "subnormal": is_subnormal,
    }
    return classes[form.one_of(*classes)]
