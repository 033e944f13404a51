"""What can be read from CUDA C++ without compiling it: included files and kernel declarations."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpulab.errors import InputError

MAX_SOURCE_BYTES = 32 << 20

_COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)"
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT_OR_LITERAL = re.compile(f"({_COMMENT})|{_LITERAL}", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_INCLUDE = re.compile(r"""(?:#[ \t]*include\b|__has_include\s*\()\s*(?:["<]([^">\n]+)[">])?""")
_STRUCTURE = re.compile(r"\bnamespace\b([\w\s:]*)\{|[{};]|\btemplate\b|\b__global__\b")
_ATTRIBUTE = r"__\w+__\s*\((?:[^()]|\([^()]*\))*+\)"  # such as __launch_bounds__(256)
_KERNEL_HEAD = re.compile(rf"(?:\s|{_ATTRIBUTE}|\w++(?!\s*\())*+(\w+)\s*\(")


@dataclass(frozen=True)
class Source:
    """One translation unit. `name` is its path, or a bare file name if it came as a string."""

    text: str
    name: str = "kernel.cu"
    options: tuple[str, ...] = ()
    name_expressions: tuple[str, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict)  # includable files held in memory


@dataclass(frozen=True)
class Declaration:
    name: str  # with its namespaces
    parameters: tuple[str, ...]  # as written, such as "const float* x"
    is_template: bool


def read(path: Path) -> str:
    """Read a source file as editors save it, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_SOURCE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", raw.decode(encoding, errors="replace"))


def option_values(options: Iterable[str], *flags: str) -> list[str]:
    """The values of an option, in all its spellings: `-Ia`, `-I a`, `--include-path=a`."""
    pattern = re.compile(f"(?:{'|'.join(flags)})[= ]*(.*)")
    remaining = iter(options)
    matches = (pattern.fullmatch(option.strip()) for option in remaining)
    return [match[1] or next(remaining, "") for match in matches if match]


def gather(source: Source) -> tuple[dict[str, str], bool]:
    """The text of every file that `source` may include, and whether that list is sure to be whole.

    Conditions are ignored, so the list errs on the long side. It is not whole if a macro names a
    file. CUDA's own headers are left out.
    """
    search_path = option_values(source.options, "-I", "--include-path")
    forced = option_values(source.options, "-include", "--pre-include")
    files = {source.name: source.text, **source.headers}
    pending = [(source.name, name) for name in forced]
    for file, text in files.items():
        pending += [(file, name) for name in _included_names(text)]
    whole = True
    while pending:
        includer, name = pending.pop()
        if not name:
            whole = False
            continue
        for folder in [str(Path(includer).parent), *search_path]:
            path = Path(os.path.abspath(Path(folder, name)))  # noqa: PTH100 (keeps symlinks)
            if str(path) not in files and os.path.isfile(path):  # noqa: PTH113 (never raises)
                files[str(path)] = text = read(path)
                pending += [(str(path), name) for name in _included_names(text)]
    return files, whole


def _included_names(text: str) -> list[str]:
    without_comments = _COMMENT_OR_LITERAL.sub(lambda match: " " if match[1] else match[0], text)
    return _INCLUDE.findall(without_comments)


def declarations(text: str) -> Iterator[Declaration]:
    """The kernels that a file appears to declare. Macros can fool this; the compiler decides."""
    if "__global__" not in text:
        return
    text = _DIRECTIVE.sub("", _COMMENT_OR_LITERAL.sub(" ", text))
    scopes: list[str] = []
    is_template = False
    for token in _STRUCTURE.finditer(text):
        if token[0] == "template":
            is_template = True
        elif token[0] == "__global__":
            if head := _KERNEL_HEAD.match(text, token.end()):
                name = "::".join([*filter(None, scopes), head[1]])
                yield Declaration(name, _split_parameters(text, head.end()), is_template)
        else:
            is_template = False
            if token[0].endswith("{"):
                scopes.append("".join((token[1] or "").split()))
            elif token[0] == "}" and scopes:
                scopes.pop()


def _split_parameters(text: str, start: int) -> tuple[str, ...]:
    parameters, depth = [], 0
    for mark in re.compile(r"[][()<>{},;]").finditer(text, start):
        if depth == 0 and mark[0] in ",);":
            parameters.append(" ".join(text[start : mark.start()].split()))
            start = mark.end()
            if mark[0] != ",":
                break
        depth += (mark[0] in "([<{") - (mark[0] in ")]>}")
    return tuple(parameter for parameter in parameters if parameter not in ("", "void"))
