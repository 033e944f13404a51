"""Join a user's step function and one strategy into a kernel."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from gpulab import cache, runtime
from gpulab.errors import ArgumentError, CompileError
from gpulab.recursion.engine.strategy import Strategy
from gpulab.runtime import library, sources

_HERE = Path(__file__).resolve().parent

C_TYPES: dict[np.dtype[Any], str] = {
    np.dtype(np.int32): "int",
    np.dtype(np.uint32): "unsigned",
    np.dtype(np.int64): "long long",
    np.dtype(np.uint64): "unsigned long long",
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
}

KERNEL_NAMES = "(count|list|sum|smallest)_(thread|warp|block|recursive|stackless|persistent)"

_STEP_OR_SKIP = r"\b(void(?=\s+step\s*\()|bool(?=\s+skip\s*\())"
_FORMS = (
    "`__device__ void step(Frame frame, Walk<Frame>& walk, ...)` or "
    "`__device__ void step(Frame frame, int branch, Walk<Frame>& walk, ...)`"
)


@dataclass(frozen=True)
class Step:
    """A step function's source, and what its declaration says."""

    code: str
    options: tuple[str, ...]
    walk: str  # the type, such as Walk<Frame, Box>
    branching: bool  # it is called once per branch of a frame
    parameters: tuple[str, ...]  # those after the walk, less their default values
    has_skip: bool

    @property
    def names(self) -> list[str]:
        return [_name_of(parameter) for parameter in self.parameters]

    @property
    def has_query(self) -> bool:
        return "," in self.walk


def _name_of(parameter: str) -> str:
    if name := re.search(r"[\s*&](\w+)\s*(\[.*)?$", parameter):
        return name[1]
    raise CompileError(f"the parameter `{parameter}` of step needs a name")


def read_step(code: str, options: tuple[str, ...]) -> Step:
    """Find the step, in the code or in a file that it includes."""
    files, _ = sources.gather(sources.Source(code, "step.cu", (*options, f"-I{library.PACKAGE}")))
    code += f"\n// {cache.key(files)}"  # so that an edit to an included file makes another Step
    # The runtime can read the declarations of kernels, so let these two functions pass for some.
    marked = re.sub(_STEP_OR_SKIP, "__global__ void", "\n".join(files.values()))
    found = {function.name: function.parameters for function in sources.declarations(marked)}
    parameters = found.get("step", ())
    for place, parameter in enumerate(parameters[1:3], start=1):
        if walk := re.fullmatch(r"(Walk\s*<.+>)\s*&\s*\w*", parameter):
            further = tuple(text.partition("=")[0].strip() for text in parameters[place + 1 :])
            return Step(code, options, walk[1], place == 2, further, "skip" in found)
    raise CompileError(f"the code must define {_FORMS}")


@dataclass(frozen=True)
class Table:
    """The form of the roots or the queries."""

    dtype: np.dtype[Any]
    columns: int


@dataclass(frozen=True)
class Variant:
    """All that is fixed at compile time besides the step."""

    strategy: Strategy
    results: str  # a struct of results.cuh
    dtype: np.dtype[Any]
    width: int
    branches: int  # calls of the step per frame
    pushes: int  # the most that one call may push
    limit_depth: bool
    roots: Table
    queries: Table
    trace: bool = False
    local_slots: int = 1


@dataclass(frozen=True)
class Kernel:
    function: runtime.RawKernel
    frame_bytes: int  # the sum of all its functions' local variables


def _compile(step: Step, variant: Variant, tail: str) -> runtime.RawModule:
    strategy = variant.strategy
    settings = {
        "OWNER": strategy.owner[0],
        "TEAM": strategy.team[0],
        "PLACEMENT": strategy.placement if strategy.has_stack else "shared",
        "LOCAL_SLOTS": variant.local_slots,
        "BRANCHES": variant.branches,
        "PUSHES": variant.pushes,
        "LIMIT_DEPTH": int(variant.limit_depth),
        "TRACE": int(variant.trace),
        "RESULTS": variant.results,
        "VALUE": C_TYPES[variant.dtype],
        "WIDTH": variant.width,
    }
    return runtime.load(
        _HERE / "main.cu",
        {f"GPULAB_{name}": value for name, value in settings.items()},
        options=step.options,
        headers={"step.cu": step.code, "generated.cu": tail},
    )


@functools.lru_cache(maxsize=256)
def frame_words(step: Step, results: str, dtype: np.dtype[Any], width: int) -> int:
    """The size of the user's frame, which only the compiler knows."""
    unused = Table(dtype, 0)
    variant = Variant(Strategy(), results, dtype, width, 1, 1, False, unused, unused)
    tail = f"__device__ char frame_size_[sizeof({step.walk}::Frame)];"
    size = re.search(r"frame_size_\[(\d+)\]", _compile(step, variant, tail).ptx)
    assert size is not None
    return -(-int(size[1]) // 4)


@functools.lru_cache(maxsize=256)
def build(step: Step, variant: Variant) -> Kernel:
    strategy = variant.strategy
    stackless = strategy.stack == "stackless"
    if stackless and not (step.branching and step.has_skip):
        raise ArgumentError(
            "stack='stackless' needs skip links: a step that takes a branch, and a function "
            "`bool skip(Frame& frame, int& branch, ...)`. Choose another stack"
        )
    name = f"{variant.results.lower()}_{strategy.name.replace(' ', '_')}"
    arguments = "".join(f", {name}" for name in step.names)
    tail = Template((_HERE / "entry.cu").read_text(encoding="utf-8")).substitute(
        kernel=name,
        strategy=strategy.function,
        walk=step.walk,
        parameters="".join(f", {parameter}" for parameter in step.parameters),
        step_call=f"::step(frame_, {'branch_, ' * step.branching}walk_{arguments})",
        skip_call=f"::skip(frame_, branch_{arguments})" if stackless else "false",
        root_type=C_TYPES[variant.roots.dtype],
        root_columns="".join(f", {column}" for column in range(variant.roots.columns)),
        query_type=C_TYPES[variant.queries.dtype],
        query_columns="".join(f", {column}" for column in range(variant.queries.columns)),
    )
    module = _compile(step, variant, tail)
    try:
        frame_bytes = sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", module.ptx)))
    except CompileError as error:
        if "from_row" not in str(error):
            raise
        raise CompileError(
            "the columns of the roots and the queries must fill the first fields of their structs, "
            f"which must be plain structs of numbers. Are there too many columns?\n{error}"
        ) from None
    return Kernel(module.get_function(name), frame_bytes)
