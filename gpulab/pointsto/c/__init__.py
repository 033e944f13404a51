"""From C to constraints. memory.py explains the model, and why casts cannot lose a flow."""

import os
from collections.abc import Mapping, Sequence

from gpulab.errors import ArgumentError, InputError
from gpulab.pointsto.constraints import Constraints


def from_c(
    text: str,
    filename: str | os.PathLike[str] = "<text>",
    *,
    include: Sequence[str | os.PathLike[str]] = (),
    define: Mapping[str, object] | None = None,
) -> Constraints:
    """The constraints of a C program. `filename` is for messages and for `#include "..."`.

    `include` and `define` are a compiler's -I and -D.
    """
    from gpulab.pointsto.c import parsing, program

    if not isinstance(text, str):
        raise ArgumentError(f"from_c needs the program's text, not a {type(text).__name__}")
    folders = [include] if isinstance(include, str | os.PathLike) else include
    name = os.fspath(filename)
    try:
        tree, missed = parsing.parse(text, name, [os.fspath(one) for one in folders], define or {})
        constraints = program.Program(tree).constraints()
    except RecursionError:
        raise InputError(f"{name}: expressions or includes are nested too deeply") from None
    if missed:
        constraints.notes += (
            f"Conditions took these macros as undefined: {', '.join(missed)}. Code that needs them "
            "was left out; define those that your compiler does.",
        )
    return constraints
