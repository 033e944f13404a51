"""Parses declarations: variables with their initialisers, and the signatures of functions."""

import math
from dataclasses import replace

from gpulab.ptx.syntax import TYPE_BITS, Constant, Function, Integer, Symbol, Variable
from gpulab.ptx.tokens import Tokens, is_name

SPACES = (".reg", ".param", ".local", ".shared", ".global", ".const", ".tex")
LINKAGES = (".extern", ".visible", ".weak", ".common")

_MAX_INITIALIZER_ITEMS = 1 << 24
_DIRECTIVES = (
    *(".maxntid", ".reqntid", ".minnctapersm", ".maxnctapersm", ".maxnreg", ".noreturn"),
    *(".explicitcluster", ".reqnctapercluster", ".maxclusterrank", ".blocksareclusters"),
    *(".abi_preserve", ".abi_preserve_control"),
)


def linkage(tokens: Tokens) -> str | None:
    return tokens.take()[1:] if tokens.peek() in LINKAGES else None


def variable_kind(tokens: Tokens, linked: str | None = None) -> Variable:
    """Everything before the name, as in `.shared .align 4 .b8`."""
    if tokens.peek() not in SPACES:
        tokens.unexpected("a state space such as .param or .global")
    kind = Variable("", tokens.take()[1:], "", linkage=linked)
    while tokens.peek().startswith("."):
        word = tokens.take()[1:]
        if word in TYPE_BITS and not kind.type:
            kind = replace(kind, type=word)
        elif word in ("v2", "v4"):
            kind = replace(kind, vector=int(word[1]))
        elif word == "align" and ".ptr" not in kind.attributes:
            kind = replace(kind, align=_alignment(tokens))
        else:
            kind = replace(kind, attributes=(*kind.attributes, _attribute(tokens, word)))
    if not kind.type:
        tokens.unexpected("a type such as .b32")
    return kind


def _alignment(tokens: Tokens) -> int:
    alignment = tokens.literal()
    if alignment.bit_count() != 1 or alignment > 1 << 16:
        tokens.fail(f"an alignment must be a power of two up to 65536, not {alignment}")
    return alignment


def _attribute(tokens: Tokens, word: str) -> str:
    if word == "align":
        return f".align {_alignment(tokens)}"
    if word == "attribute":
        for token in ("(", ".managed", ")"):
            tokens.expect(token)
        return ".attribute(.managed)"
    if word != "ptr" and f".{word}" not in SPACES:
        tokens.fail(f"unknown type or attribute .{word}")
    return f".{word}"


def variable(tokens: Tokens, kind: Variable) -> Variable:
    """The name, dimensions and initialiser that follow a `variable_kind`."""
    name = "_" if tokens.accept("_") else tokens.identifier()
    shape: list[int] = []
    while tokens.accept("["):
        shape.append(0 if tokens.peek() == "]" else tokens.integer())
        if shape[-1] < 0 or len(shape) > 16 or math.prod(shape) >= 1 << 48:
            tokens.fail(f"{name} has an impossible size")
        tokens.expect("]")
    if not tokens.accept("="):
        return replace(kind, name=name, shape=tuple(shape))
    if kind.space not in ("global", "const") or 0 in shape[1:]:
        tokens.fail(f"{name} cannot have an initialiser")
    vector = [kind.vector] if kind.vector > 1 else []
    items = _initializer(tokens, shape + vector)
    if shape and not shape[0]:
        shape[0] = -(-len(items) // math.prod(shape[1:] + vector))
    while items and items[-1] == Integer(0):
        items.pop()
    return replace(kind, name=name, shape=tuple(shape), initializer=tuple(items) or None)


def _initializer(tokens: Tokens, shape: list[int]) -> list[Constant]:
    if not shape:
        return [_constant(tokens)]
    tokens.expect("{")
    rows = tokens.separated(lambda: _initializer(tokens, shape[1:]), "}")
    row_length = math.prod(shape[1:])
    if len(rows) > shape[0] > 0:
        tokens.fail(f"{len(rows)} initial values for {shape[0]} elements")
    if len(rows) * row_length > _MAX_INITIALIZER_ITEMS:
        tokens.fail(f"an initialiser may have at most {_MAX_INITIALIZER_ITEMS:,} elements")
    zero: list[Constant] = [Integer(0)]
    return [item for row in rows for item in row + zero * (row_length - len(row))]


def _constant(tokens: Tokens) -> Constant:
    if tokens.peek(1) == "(" and tokens.peek()[:1].isdigit():
        mask = tokens.literal()
        tokens.expect("(")
        with tokens.nested():
            inner = _constant(tokens)
        tokens.expect(")")
        if isinstance(inner, Symbol):
            return replace(inner, mask=mask)
        if not isinstance(inner, Integer):
            tokens.fail("a mask applies to an address or a whole number")
        return Integer(masked_byte(inner.value, mask))
    if tokens.peek() == "generic" and tokens.peek(1) == "(":
        tokens.position += 2
        name = tokens.identifier()
        tokens.expect(")")
        return Symbol(name, tokens.offset(), generic=True)
    if is_name(tokens.peek()):
        return Symbol(tokens.take(), tokens.offset())
    return tokens.number()


def masked_byte(value: int, mask: int) -> int:
    """The byte that an initialiser such as `0xFF00(value)` selects."""
    return (value & mask) >> max(0, mask.bit_length() - 8)


def signature(tokens: Tokens, is_kernel: bool = False, linked: str | None = None) -> Function:
    """`(results) name (parameters) directives`, as after `.func`, `.entry` or `.callprototype`."""
    results = () if is_kernel else _parameters(tokens)
    name = "_" if tokens.accept("_") else tokens.identifier()
    parameters = _parameters(tokens)
    directives: dict[str, tuple[int, ...]] = {}
    while tokens.peek() in (*_DIRECTIVES, ".pragma"):
        directive = tokens.take()[1:]
        if directive == "pragma":
            tokens.separated(tokens.string, ";")
        else:
            has_values = tokens.peek()[:1].isdigit()
            directives[directive] = tuple(tokens.separated(tokens.literal)) if has_values else ()
    return Function(name, is_kernel, linked, results, parameters, directives)


def _parameters(tokens: Tokens) -> tuple[Variable, ...]:
    def parameter() -> Variable:
        if tokens.peek() not in (".param", ".reg"):
            tokens.unexpected(".param or .reg")
        return variable(tokens, variable_kind(tokens))

    return tuple(tokens.separated(parameter, ")")) if tokens.accept("(") else ()
