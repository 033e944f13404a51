"""The kinds of parameter that an experiment can declare.

Each kind checks a value, reads one from a command line and says what a control should offer.
"""

import contextlib
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpulab.errors import ArgumentError


@dataclass(frozen=True)
class Number:
    """A number from low to high; a whole number if the default is one."""

    name: str
    label: str
    default: float
    low: float
    high: float
    stops: tuple[float, ...]  # what a slider offers: values that answer quickly

    @property
    def allowed(self) -> str:
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        return f"{kind} from {self.low:,} to {self.high:,}"

    def check(self, value: object) -> float:
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            with contextlib.suppress(OverflowError):
                if self.low <= (number := float(value)) <= self.high:
                    if not isinstance(self.default, int):
                        return number
                    if number.is_integer():
                        return int(number)
        raise _refusal(self, value)

    def parse(self, text: str) -> float:
        try:
            return self.check(float(text))
        except ValueError:
            raise _refusal(self, text) from None


@dataclass(frozen=True)
class Choice:
    """One of a few names, or with the options (False, True) a switch."""

    name: str
    label: str
    default: str | bool
    options: tuple[str | bool, ...]

    @property
    def allowed(self) -> str:
        return "one of " + ", ".join(map(str, self.options))

    def check(self, value: object) -> str | bool:
        if pd.api.types.is_scalar(value):
            for option in self.options:
                if value == option:
                    return option
        raise _refusal(self, value)

    def parse(self, text: str) -> str | bool:
        for option in self.options:
            if text.lower() == str(option).lower():
                return option
        raise _refusal(self, text)


@dataclass(frozen=True)
class Data:
    """The name of a built-in data set, or the user's own DataFrame or file."""

    name: str
    label: str
    default: str
    options: tuple[str, ...]

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(self.options)}, a DataFrame or the path of an existing file"

    def check(self, value: object) -> str | Path | pd.DataFrame:
        if isinstance(value, pd.DataFrame) or (isinstance(value, str) and value in self.options):
            return value
        if isinstance(value, str | os.PathLike):
            path = Path(value).expanduser()
            if path.is_file():
                return path
        raise _refusal(self, value)

    def parse(self, text: str) -> str | Path | pd.DataFrame:
        return self.check(text)


Parameter = Number | Choice | Data


def _refusal(parameter: Parameter, value: object) -> ArgumentError:
    return ArgumentError(f"{parameter.name} must be {parameter.allowed}, not {value!r:.200}")


def named(parameters: Sequence[Parameter], name: str) -> Parameter:
    for parameter in parameters:
        if parameter.name == name:
            return parameter
    choices = ", ".join(parameter.name for parameter in parameters)
    raise ArgumentError(f"there is no parameter {name!r}; choose from {choices}")


def complete(parameters: Sequence[Parameter], given: Mapping[str, object]) -> dict[str, object]:
    """Check the given values and fill in the defaults of the others."""
    checked = {name: named(parameters, name).check(value) for name, value in given.items()}
    return {p.name: checked.get(p.name, p.default) for p in parameters}


def describe(value: object) -> object:
    """A parameter's value as it stands in one cell of a table."""
    if isinstance(value, pd.DataFrame):
        return f"DataFrame of {len(value):,} rows"
    return value.name if isinstance(value, Path) else value
