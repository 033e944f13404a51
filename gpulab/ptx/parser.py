"""Parses a module: its header, variables and functions."""

import re

from gpulab.ptx import declarations
from gpulab.ptx.body import BodyParser
from gpulab.ptx.syntax import Function, Module, Symbol, Variable
from gpulab.ptx.tokens import Tokens


def parse(text: str, name: str = "<ptx>") -> Module:
    """Parse PTX text, or raise a CompileError that gives `name` and the line."""
    return _ModuleParser(Tokens(text, name)).parse()


class _ModuleParser:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._variables: dict[str, Variable] = {}
        self._variable_lines: dict[str, int] = {}
        self._functions: dict[str, Function] = {}
        self._body_positions: dict[str, int] = {}
        self._files: dict[int, str] = {}
        self._verbatim: list[str] = []

    def parse(self) -> Module:
        tokens = self._tokens
        tokens.expect(".version")
        if not re.fullmatch(r"\d+\.\d+", tokens.peek()):
            tokens.unexpected("a version such as 8.0")
        version = tokens.take()
        tokens.expect(".target")
        target, *options = tokens.separated(tokens.identifier)
        if tokens.accept(".address_size") and not tokens.accept("64"):
            tokens.unexpected("64, the only address size of CUDA 13")
        while tokens.peek():
            self._item()

        # Bodies come last, so that a local name is told from any name of the module.
        names = self._variables.keys() | self._functions.keys()
        for variable in self._variables.values():
            for item in variable.initializer or ():
                if isinstance(item, Symbol) and item.name not in names:
                    tokens.fail(f"{item.name} is not declared", self._variable_lines[variable.name])
        for name, position in self._body_positions.items():
            tokens.position = position
            body = BodyParser(tokens, self._functions[name], names, self._variables)
            self._functions[name] = body.parse()
        return Module(
            version,
            target,
            tuple(options),
            self._variables,
            self._functions,
            self._files,
            tuple(self._verbatim),
            tokens.name,
        )

    def _item(self) -> None:
        tokens = self._tokens
        if tokens.accept(".file"):
            index = tokens.literal()
            self._files[index] = _unquote(tokens.string())
            while tokens.accept(","):
                tokens.literal()
        elif tokens.accept(".section"):
            name = tokens.take()
            self._verbatim.append(f".section {name} {_section_text(tokens.skip_braces())}")
        elif tokens.accept(".pragma"):
            self._verbatim.append(f".pragma {', '.join(tokens.separated(tokens.string, ';'))};")
        elif tokens.accept(".alias"):
            self._verbatim.append(f".alias {', '.join(tokens.separated(tokens.identifier, ';'))};")
        else:
            linked = declarations.linkage(tokens)
            if tokens.peek() in (".entry", ".func"):
                self._function(declarations.signature(tokens, tokens.take() == ".entry", linked))
            elif tokens.peek() in (".global", ".const", ".shared", ".tex"):
                kind = declarations.variable_kind(tokens, linked)
                tokens.separated(lambda: self._variable(kind), ";")
            else:
                tokens.unexpected("a kernel, a function or a variable")

    def _variable(self, kind: Variable) -> None:
        line = self._tokens.line
        variable = declarations.variable(self._tokens, kind)
        earlier = self._variables.get(variable.name)
        if variable.name in self._functions or (earlier and earlier.linkage != "extern"):
            self._tokens.fail(f"{variable.name} is declared twice", line)
        self._variables[variable.name] = variable
        self._variable_lines[variable.name] = line

    def _function(self, header: Function) -> None:
        tokens = self._tokens
        is_definition = tokens.peek() == "{"
        if header.name in self._variables or (
            is_definition and header.name in self._body_positions
        ):
            tokens.fail(f"{header.name} is declared twice")
        if is_definition:
            self._functions[header.name] = header
            self._body_positions[header.name] = tokens.position
            tokens.skip_braces()
        else:
            tokens.expect(";")
            self._functions.setdefault(header.name, header)


def _section_text(tokens: list[str]) -> str:
    """Give each label and each data directive of a debug section its own line."""
    text = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        starts_line = following == ":" or re.fullmatch(r"\.b\d+|}", token)
        text.append(("\n" if starts_line else " ") + token)
    return "".join(text).lstrip()


def _unquote(string: str) -> str:
    """File names are escaped as in C, with octal for the bytes of non-ASCII characters."""

    def unescape(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return bytes([int(match[1], 8) & 0xFF])
        return {b"n": b"\n", b"t": b"\t"}.get(match[2], match[2])

    raw = string[1:-1].encode(errors="replace")
    return re.sub(rb"\\(?:([0-7]{1,3})|(.))", unescape, raw, flags=re.S).decode(errors="replace")
