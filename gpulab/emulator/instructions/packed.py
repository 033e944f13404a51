"""Integer instructions that treat a word as two halves or four bytes."""

import functools
import operator
from collections.abc import Callable, Sequence

from gpulab.emulator.handlers.form import Form
from gpulab.emulator.handlers.values import S32, U32, Type, Value
from gpulab.emulator.instructions.compare import COMPARISONS
from gpulab.emulator.instructions.integer import relu, saturate
from gpulab.emulator.instructions.table import instruction
from gpulab.errors import CompileError

_Binary = Callable[[Value, Value], Value]


def _split(word: Value, type_name: str, count: int) -> list[Value]:
    """The parts of a word, low to high, each extended to a signed word."""
    bits = 32 // count
    return [(word >> bits * index).to(Type(type_name[0], bits)).to(S32) for index in range(count)]


def _join(parts: Sequence[Value]) -> Value:
    bits = 32 // len(parts)
    fields = (part.to(Type("u", bits)).to(U32) << bits * index for index, part in enumerate(parts))
    return functools.reduce(operator.or_, fields)


def _total(start: Value, parts: Sequence[Value]) -> Value:
    return sum(parts, start)


def _types(form: Form, count: int) -> list[str]:
    if len(form.types) != count or not set(form.types) <= {"u32", "s32"}:
        raise CompileError(f"it takes {count} types, each .u32 or .s32")
    return form.types


@instruction("dp4a", "u32 s32")
def dot_four(form: Form, a: Value, b: Value, c: Value) -> Value:
    first, second = _types(form, 2)
    return _total(c, list(map(operator.mul, _split(a, first, 4), _split(b, second, 4))))


@instruction("dp2a", "u32 s32")
def dot_two(form: Form, a: Value, b: Value, c: Value) -> Value:
    first, second = _types(form, 2)
    chosen = _split(b, second, 4)[2 * (form.one_of("lo", "hi") == "hi") :]
    return _total(c, list(map(operator.mul, _split(a, first, 2), chosen)))


def _enter_pairwise(opcode: str, apply: _Binary) -> None:
    @instruction(opcode, "u16x2 s16x2")
    def pairwise(form: Form, a: Value, b: Value) -> Value:
        parts = map(apply, _split(a, form.types[0], 2), _split(b, form.types[0], 2))
        return _join([relu(form, part) for part in parts])


def _enter_video(opcode: str, count: int, apply: _Binary) -> None:
    @instruction(f"{opcode}{count}", "u32 s32")
    def video(form: Form, a: Value, b: Value, c: Value) -> Value:
        result, first, second = _types(form, 3)
        parts = list(map(apply, _split(a, first, count), _split(b, second, count)))
        if form.choice("add", "sat") == "sat":
            parts = [saturate(part, Type(result[0], 32 // count)) for part in parts]
        return _total(c, parts) if form.has("add") else _join(parts)


def _enter_video_comparison(count: int) -> None:
    @instruction(f"vset{count}", "u32 s32")
    def compare(form: Form, a: Value, b: Value, c: Value) -> Value:
        first, second = _types(form, 2)
        holds = COMPARISONS[form.one_of(*COMPARISONS)]
        parts = [x.to(S32) for x in map(holds, _split(a, first, count), _split(b, second, count))]
        return _total(c, parts) if form.has("add") else _join(parts)


def _average(a: Value, b: Value) -> Value:
    """Halves round away from zero."""
    return a + b + (a + b >= 0).to(S32) >> 1


_enter_pairwise("add", operator.add)
_enter_pairwise("min", Value.min)
_enter_pairwise("max", Value.max)
for _count in (2, 4):
    _enter_video("vadd", _count, operator.add)
    _enter_video("vsub", _count, operator.sub)
    _enter_video("vavrg", _count, _average)
    _enter_video("vabsdiff", _count, lambda a, b: abs(a - b))
    _enter_video("vmin", _count, Value.min)
    _enter_video("vmax", _count, Value.max)
    _enter_video_comparison(_count)
