"""Where an instruction came from, for counters and for messages."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePath

from gpulab.errors import CompileError, Error, UnsupportedError
from gpulab.ptx.printer import render_instruction
from gpulab.ptx.syntax import Function, Instruction, Module

_RETURN = re.compile(r"\breturn\s*;")


class Sources:
    def __init__(
        self, module: Module, is_library_file: Callable[[str], bool], texts: Mapping[str, str]
    ) -> None:
        self._module, self._texts = module, texts
        self._own_files = {key for key, path in module.files.items() if not is_library_file(path)}

    def own_lines(self, instruction: Instruction) -> list[tuple[str, int]]:
        """Its line, then each call that it was inlined into, leaving out CUDA's own headers."""
        return [
            (self._module.files[place.file], place.line)
            for place in instruction.source
            if place.file in self._own_files and place.line
        ]

    def line(self, instruction: Instruction) -> tuple[str, int]:
        """The line to charge an instruction to: in the PTX, for want of a better one."""
        return next(iter(self.own_lines(instruction)), (self._module.name, instruction.line))

    def follows_a_return(self, instruction: Instruction, function: Function) -> bool:
        """Whether the C++ has an early `return` above this instruction.

        The PTX cannot tell: the compiler may merge what a thread does before it returns with the
        end of the function, so that it seems to go around the code in between.
        """
        for place in instruction.source:
            text = self._texts.get(self._module.files.get(place.file, ""), "")
            if not _RETURN.search(text):
                continue
            first = min(
                other.line or place.line
                for item in function.instructions
                for other in item.source
                if (other.file, other.function_name) == (place.file, place.function_name)
            )
            if _RETURN.search("\n".join(text.split("\n")[first - 1 : place.line])):
                return True
        return False

    def describe(self, instruction: Instruction) -> str:
        places = dict.fromkeys(self.own_lines(instruction) or [self.line(instruction)])
        first, *callers = (f"{PurePath(file).name}:{line}" for file, line in places)
        return f"{first} (called from {', '.join(callers)})" if callers else first

    def blame(self, instruction: Instruction, error: CompileError | UnsupportedError) -> Error:
        """The same error, saying which instruction it is about."""
        where = self.describe(instruction)
        if self.own_lines(instruction):
            where += f", PTX line {instruction.line}"
        text = render_instruction(instruction).removesuffix(";")
        verdict = (
            "is not valid" if isinstance(error, CompileError) else "cannot run on the emulator"
        )
        return type(error)(f"{where}: `{text}` {verdict}" + (f": {error}" if str(error) else ""))
