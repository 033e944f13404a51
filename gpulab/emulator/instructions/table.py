"""The instruction table: from an opcode and a type to the function that writes its handler."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import TypeVar

from gpulab.emulator.handlers.form import TYPES, Form, Handler, Shape
from gpulab.emulator.handlers.values import Type, Value
from gpulab.errors import CompileError, UnsupportedError

INTEGERS = "u16 u32 u64 s16 s32 s64"
BITS = "b16 b32 b64"
FLOATS = "f32 f64"
HALVES = "f16 bf16 f16x2 bf16x2"

Writer = Callable[[Form], None]
_Meaning = TypeVar("_Meaning", bound=Callable[..., Value | tuple[Value, Value]])

TABLE: dict[tuple[str, str], Writer] = {}


def handler(opcodes: str, types: str = "") -> Callable[[Writer], Writer]:
    """Enter a function that reads and writes the operands itself."""

    def enter(writer: Writer) -> Writer:
        for opcode in opcodes.split():
            TABLE.update({(opcode, type): writer for type in types.split() or [""]})
        return writer

    return enter


def instruction(
    opcode: str, types: str, reads: str = "", *, by_lane: bool = False
) -> Callable[[_Meaning], _Meaning]:
    """Enter a function from the form and the sources to the result, or to the pair `d|p`.

    `reads` gives the types of the sources, if not all have the instruction's own: "own", "last"
    for its last type, "wide" for the type of a product, or a type's name. `by_lane` suits what no
    CPU does in vectors.
    """

    def enter(meaning: _Meaning) -> _Meaning:
        parameters = list(inspect.signature(meaning).parameters.values())[1:]
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        roles = reads.split() or ["own"] * len(parameters)

        @handler(opcode, types)
        def write_handler(form: Form) -> None:
            form.expect_operands(*range(1 + required, 2 + len(parameters)))
            destination, *sources = form.operands
            with form.each_lane() if by_lane else contextlib.nullcontext():
                values = [
                    form.read(source, _type_for(form, role))
                    for source, role in zip(sources, roles, strict=False)
                ]
                _write_results(form, destination, meaning(form, *values))

        return meaning

    return enter


def _type_for(form: Form, role: str) -> Type:
    own = TYPES[form.types[0]]
    if role == "wide":
        return own.resized(2 * own.bits) if form.has("wide") else own
    return own if role == "own" else TYPES[form.types[-1] if role == "last" else role]


def _write_results(form: Form, destination: Shape, result: Value | tuple[Value, Value]) -> None:
    results = result if isinstance(result, tuple) else (result,)
    destinations = destination.items if destination.kind == "pair" else (destination,)
    if len(destinations) > len(results):
        raise CompileError("it has one result only")
    for shape, value in zip(destinations, results, strict=False):
        form.write(shape, value)


def check_entry(opcode: str, modifiers: tuple[str, ...]) -> tuple[str, str]:
    entry = opcode, next((name for name in modifiers if name in TYPES), "")
    if entry not in TABLE:
        types = [type for known, type in TABLE if known == opcode and type]
        raise UnsupportedError(f"{opcode} is supported for .{', .'.join(types)}" if types else "")
    return entry


@functools.cache
def handler_for(opcode: str, modifiers: tuple[str, ...], shapes: tuple[Shape, ...]) -> Handler:
    writer, form = TABLE[check_entry(opcode, modifiers)], Form(modifiers, shapes)
    writer(form)
    return form.finish()
