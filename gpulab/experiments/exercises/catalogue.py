"""Finding an exercise and grading an answer to it.

Each folder here is a topic, and its `__init__.py` lists its exercises as EXERCISES.
"""

import importlib
from dataclasses import dataclass

from gpulab import runtime
from gpulab.errors import ArgumentError, CompileError, Error
from gpulab.experiments.exercises.declaration import FOLDER, Attempt, Check, Exercise


@dataclass(frozen=True, repr=False)
class Grade:
    name: str
    checks: tuple[Check, ...]
    profile: runtime.Profile | None

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"{self.name}: {'passed' if self.passed else 'not passed'}"]
        for check in self.checks:
            found = f": {check.found}" if check.found else ""
            lines.append(f"  {'ok    ' if check.passed else 'FAILED'}  {check.goal}{found}")
        return "\n".join(lines)


def _topics() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/__init__.py"))


def _of_topic(topic: str) -> tuple[Exercise, ...]:
    return tuple(importlib.import_module(f"{__package__}.{topic}").EXERCISES)


def names() -> list[str]:
    """The names of all exercises, such as "machine/coalesce"."""
    return [exercise.name for topic in _topics() for exercise in _of_topic(topic)]


def find(name: str) -> Exercise:
    topic = str(name).partition("/")[0]
    for exercise in _of_topic(topic) if topic in _topics() else ():
        if exercise.name == name:
            return exercise
    raise ArgumentError(f"there is no exercise {name!r}; choose from {', '.join(names())}")


def grade(name: str, code: str) -> Grade:
    """Check an answer on the emulator, whichever device is in use. True if it passes."""
    exercise = find(name)
    if not isinstance(code, str):
        raise ArgumentError(f"an answer is CUDA C++ in a string, not a {type(code).__name__}")
    for seed in exercise.seeds:
        if not (result := _examine(exercise, Attempt(code, seed), seed)):
            break
    return result


def _examine(exercise: Exercise, attempt: Attempt, seed: int) -> Grade:
    try:
        with runtime.use("emulator", seed=seed), runtime.sanitize():
            exercise.examine(attempt)
    except CompileError as error:
        attempt.holds("compiles", False, str(error))
    except Error as error:
        attempt.holds("runs without a fault", False, str(error))
    return Grade(exercise.name, tuple(attempt.checks), attempt.counted)
