"""Finding, in the user's code, the functions that parallel_for and parallel_do can run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
_TOKEN = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*|[{};]", re.MULTILINE)
_HEAD = re.compile(r"[\w\s\"]*?\bvoid\s+(?:__\w+__\s+)*(\w+)\s*\((.*)\)\s*", re.DOTALL)
_SCOPE = re.compile(r"\s*(?:namespace\b([\w\s:]*)|extern\s*)")
_INDEX = re.compile(
    r"(?:(?:const|unsigned|int|long|(?:std::)?(?:size_t|u?int(?:32|64)_t))\b\s*)+\w*"
)
_OBJECT = re.compile(r"(?:const\s+)?(?:gpulab::)?Ref\s*<\s*(\w+)\s*>[\w\s&]*")
_NAMED = re.compile(
    r".*[\w>*&]\s*\b(?!(?:int|long|short|char|float|double|const)\b)(\w+)\s*(\[.*)?"
)


@dataclass(frozen=True)
class Function:
    name: str  # with its namespaces
    subject: str | None  # the class of its first parameter; None if that is an index
    parameters: tuple[str, ...]  # the others, as declared
    arguments: tuple[str, ...]  # their names
    conditions: tuple[str, ...]  # the #if, #elif and #else lines that it stands under


def functions_in(code: str) -> Iterator[Function]:
    """Each `void f(int i, ...)` and `void f(Ref<T> object, ...)` that a kernel could call."""
    code = _NOT_CODE.sub(" ", code)
    scopes: list[str | None] = []  # a namespace's name, or None inside any other braces
    conditions: list[str] = []
    start = 0
    for token in _TOKEN.finditer(code):
        head, start = code[start : token.start()], token.end()
        if token[0] == "{":
            if None not in scopes and (found := _function(head, scopes, conditions)):
                yield found
            scope = _SCOPE.fullmatch(head)
            scopes.append(scope and "".join((scope[1] or "").split()))
        elif token[0] == "}":
            del scopes[-1:]
        elif token[0] != ";":
            _follow(token[0].strip(), code[start:], conditions)


def _follow(directive: str, rest: str, conditions: list[str]) -> None:
    if guard := re.fullmatch(r"#\s*ifndef\s+(\w+)", directive):
        is_include_guard = re.match(rf"\s*#\s*define\s+{guard[1]}\b", rest)
        conditions.append("#if 1" if is_include_guard else directive)
    elif re.match(r"#\s*if", directive):
        conditions.append(directive)
    elif re.match(r"#\s*el", directive) and conditions:
        conditions[-1] += f"\n{directive}"
    elif re.match(r"#\s*endif", directive):
        del conditions[-1:]


def _function(head: str, scopes: list[str | None], conditions: list[str]) -> Function | None:
    match = _HEAD.fullmatch(head)
    if not match or "__global__" in head:
        return None
    first, *others = _split(match[2])
    subject = _OBJECT.fullmatch(first)
    if not (subject or _INDEX.fullmatch(first)) or any(re.search(r"[&(]", one) for one in others):
        return None
    parameters, arguments = [], []
    for number, parameter in enumerate(others, 1):
        named = _NAMED.fullmatch(parameter)
        arguments.append(named[1] if named else f"argument{number}")
        parameters.append(parameter if named else f"{parameter} {arguments[-1]}")
    name = "::".join([*filter(None, scopes), match[1]])
    return Function(
        name, subject[1] if subject else None, (*parameters,), (*arguments,), (*conditions,)
    )


def _split(parameters: str) -> list[str]:
    """At the outermost commas, and without default values."""
    parts, depth = [""], 0
    for character in parameters:
        depth += (character in "(<[") - (character in ")>]")
        if character == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [" ".join(part.partition("=")[0].split()) for part in parts]
