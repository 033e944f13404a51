"""C text to a syntax tree: pcpp preprocesses it with headers.h, and pycparser parses it."""

import functools
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pcpp
from pycparser import c_lexer, c_parser

from gpulab.errors import InputError

_SYSTEM = "/<system>"  # a folder that only `on_file_open` knows
_SPACE = ("CPP_WS", "CPP_COMMENT1", "CPP_COMMENT2", "CPP_LINECONT")
_FLOWING_ATTRIBUTES = {"alias", "cleanup", "ifunc", "weakref", "transparent_union", "vector_size"}
_FLOWING_PRAGMAS = ("weak", "redefine", "push_macro", "pop_macro")
# What pycparser would call a syntax error, by its token or its two tokens.
_UNSUPPORTED = {
    **dict.fromkeys(["asm", "__asm", "__asm__"], "inline assembly"),
    **{name: name for name in ("__auto_type", "__VA_OPT__")},
    "? :": "?: without a middle operand",
    **dict.fromkeys(["goto *", "= &&", "{ &&", ", &&", "( &&"], "a label as a value"),
}


def refuse(node: Any, message: str) -> NoReturn:
    raise InputError(f"{node.coord.file}, line {node.coord.line}: {message}")


def decode(data: bytes) -> str:
    is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


@functools.cache
def _headers() -> dict[str, str]:
    text = Path(__file__).with_name("headers.h").read_text("utf-8")
    _, *parts = re.split(r"^//: (.*)\n", text, flags=re.MULTILINE)
    return {
        name: f"#pragma once\n{body}"
        for names, body in zip(parts[::2], parts[1::2], strict=True)
        for name in names.split()
    }


def _plain(text: str) -> str:
    """Lines that a backslash continues are joined, and blank lines keep the numbering."""
    text = re.sub(r"[\f\v\x1c-\x1e\x85\u2028\u2029]", " ", re.sub(r"\r\n?", "\n", text))

    def join(lines: re.Match[str]) -> str:
        return re.sub(r"\\[ \t]*\n", "", lines[0]) + "\n" * lines[0].count("\n")

    return re.sub(r"^(?:.*\\[ \t]*\n)+.*", join, text.lstrip("\ufeff"), flags=re.MULTILINE) + "\n"


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    def __init__(self, filename: str) -> None:
        super().__init__()
        self.rewrite_paths: list[object] = []
        self._filename = filename
        self.missed: dict[str, None] = {}  # the macros that conditions asked for in vain

    def on_unknown_macro_in_defined_expr(self, tok: Any) -> bool:
        self.missed[tok.value] = None
        return False

    def on_unknown_macro_in_expr(self, ident: str) -> int:
        self.missed[ident] = None
        return 0

    def shown(self, source: str | None) -> str:
        is_main = source is None or Path(source).resolve() == Path(self._filename).resolve()
        return self._filename if is_main else str(source).removeprefix(f"{_SYSTEM}/")

    def on_error(self, file: str, line: int, msg: str) -> NoReturn:
        raise InputError(f"{self.shown(file)}, line {line}: {msg}")

    def on_file_open(self, is_system_include: bool, includepath: str) -> io.StringIO:
        if (name := includepath.removeprefix(f"{_SYSTEM}/")) in _headers():
            return io.StringIO(_headers()[name])
        if not Path(includepath).is_file():
            raise FileNotFoundError(includepath)
        return io.StringIO(_plain(decode(Path(includepath).read_bytes())))

    def on_directive_unknown(self, directive: Any, toks: list[Any], *_: object) -> bool:
        words = "".join(token.value for token in toks).strip()
        is_marker = directive.value in ("line", "warning") or directive.value.isdigit()
        if not is_marker and (directive.value != "pragma" or words.startswith(_FLOWING_PRAGMAS)):
            self.on_error(directive.source, directive.lineno, f"#{directive.value} {words}")
        return True

    def text(self) -> Iterator[str]:
        """The tokens, with `#line` wherever their origin changes and without GNU attributes."""
        place, is_after_space, previous = None, True, ""
        tokens = iter(self.token, None)
        for token in tokens:
            if name := _UNSUPPORTED.get(token.value) or _UNSUPPORTED.get(
                f"{previous} {token.value}"
            ):
                self.on_error(token.source, token.lineno, f"{name} is not supported")
            if token.value in ("__attribute", "__attribute__"):
                self._skip_attribute(tokens)
            elif token.type not in _SPACE:
                if is_after_space and place != (token.source, token.lineno):
                    place = token.source, token.lineno
                    name = re.sub(r'["\\\n]', "/", self.shown(token.source))
                    yield f'\n#line {token.lineno} "{name}"\n'
                yield token.value
                is_after_space, previous = False, token.value
                continue
            yield " "
            is_after_space = True

    def _skip_attribute(self, tokens: Iterator[Any]) -> None:
        depth = 0
        for token in tokens:
            if token.value.strip("_") in _FLOWING_ATTRIBUTES:
                message = f"the attribute {token.value} is not supported"
                self.on_error(token.source, token.lineno, message)
            depth += (token.value == "(") - (token.value == ")")
            if not depth and token.type not in _SPACE:
                return


class _Lexer(c_lexer.CLexer):  # type: ignore[misc]
    """Remembers how far it has come, since some of pycparser's errors have no line."""

    last_line, count = 1, 0

    def token(self) -> Any:
        if token := super().token():
            self.last_line, self.count = token.lineno, self.count + 1
        return token


def parse(
    text: str, filename: str, folders: Sequence[str], macros: Mapping[str, object]
) -> tuple[Any, list[str]]:
    """The tree, and the macros that conditions test but nothing defines."""
    preprocessor = _Preprocessor(filename)
    preprocessor.path = [*folders, _SYSTEM]
    built_in = re.findall(r"#define (.*)", _headers()["<built-in>"])
    for definition in (*built_in, *(f"{name} {value}" for name, value in macros.items())):
        preprocessor.define(definition)
    preprocessor.parse(_plain(text), filename)
    try:
        source = "".join(preprocessor.text())
    except (IndexError, AttributeError, AssertionError):  # pcpp's way with a malformed directive
        last = preprocessor.lastdirective
        preprocessor.on_error(last and last.source, last.lineno if last else 1, "bad directive")
    missed = [m for m in preprocessor.missed if m not in {*preprocessor.macros, "__cplusplus"}]
    failures = []
    # Older programs use C23's keywords as names, but `typeof(x) *p` must not pass for a product.
    for dialect in ("c23", "legacy") if "typeof" in source else ("legacy", "c23"):
        parser = c_parser.CParser(lexer=_Lexer, dialect=dialect)
        try:
            return parser.parse(source, filename), missed
        except (c_parser.ParseError, AssertionError) as error:
            failures.append((parser.clex.count, _located(str(error), parser.clex)))
    raise InputError(max(failures, key=lambda failure: failure[0])[1])


def _located(message: str, lexer: _Lexer) -> str:
    file, line = lexer.filename, lexer.last_line
    if found := re.fullmatch(r"(.*?):(\d+)(?::\d+)?: (.*)", message, re.DOTALL):
        file, line, message = found[1], int(found[2]), found[3]
    if message == "before: ...":
        return f"{file}, line {line}: a range with ... is not supported"
    return f"{file}, line {line}: syntax error ({message.removeprefix(f'{file}: ')})"
