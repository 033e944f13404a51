"""Launch a recursion, and try again with more room for as long as a stack overflows."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpulab import runtime
from gpulab.errors import ArgumentError, InputError, KernelError, OutOfMemoryError
from gpulab.recursion.engine import program, room
from gpulab.recursion.engine.strategy import THREADS
from gpulab.runtime import DeviceArray
from gpulab.runtime.backend import whole_number

TRACE_COLUMNS = ["task", "slot", "pushed", "popped", "lanes", "frame"]
MOST_TRACE_ROWS = 200_000

_STACK_FULL, _TOO_DEEP, _TOO_MANY_PUSHES = 1, 2, 3  # Failure in settings.cuh
_GROWTH = 4
_CALL_BYTES = 256  # saved registers and the like, which the PTX does not show
_MOST_CALL_STACK_BYTES = 512 << 10
_changing_the_limit = threading.Lock()  # it holds for the whole process


@dataclass(frozen=True)
class Job:
    step: program.Step
    variant: program.Variant
    children: int
    max_depth: int | None
    tasks: int
    roots: DeviceArray
    queries: DeviceArray | None
    arguments: tuple[object, ...]
    spacing: int = 1  # a cooperative strategy runs only every so-manyth task


@dataclass(frozen=True)
class Output:
    """Output in settings.cuh."""

    values: DeviceArray
    owners: DeviceArray | None = None
    offsets: DeviceArray | None = None
    k: int = 0


@dataclass(frozen=True)
class Outcome:
    usage: DeviceArray  # per task: peak entries on its stack, frames popped
    slots: int | None  # the room that sufficed
    trace: DeviceArray | None = None


def launch(job: Job, output: Output, slots: int | None) -> Outcome:
    variant, strategy = job.variant, job.variant.strategy
    if slots is not None:
        slots = whole_number(slots, "capacity", 1, 2**28)
    usage = runtime.empty((job.tasks, 2), np.int32)
    trace_rows = MOST_TRACE_ROWS * variant.trace
    trace = runtime.empty((trace_rows, len(TRACE_COLUMNS)), np.int32)
    if not job.tasks:
        return Outcome(usage, slots, trace[:0])
    words = program.frame_words(job.step, variant.results, variant.dtype, variant.width)
    words += variant.limit_depth + variant.trace + strategy.is_packet * strategy.owner[1] // 32
    tasks = -(-job.tasks // job.spacing)
    need = room.Need(strategy, tasks, words, job.children, variant.pushes)

    while True:
        plan = room.plan(need, slots, runtime.device().multiprocessors)
        kernel = program.build(job.step, replace(variant, local_slots=plan.local_slots))
        counters = runtime.zeros(3, np.uint64)
        arguments = (
            *(job.roots, len(job.roots), job.queries),
            *(job.tasks, job.spacing, job.max_depth or 0, plan.near_slots, plan.far_slots),
            *(runtime.empty(plan.far_words, np.uint32), counters, usage, trace, trace_rows),
            *(output.values, output.owners, output.offsets, output.k, *job.arguments),
        )
        calls = plan.slots + 1 if strategy.stack == "recursive" else 0
        with _call_stack(_stack_bytes(kernel, calls)):
            kernel.function((plan.blocks,), (THREADS,), arguments, shared_mem=plan.shared_bytes)

        worst, _, traced = map(int, runtime.asnumpy(counters))
        failure, task = worst >> 32, ~worst & 0xFFFFFFFF
        if traced > trace_rows:
            raise ArgumentError(f"a trace holds {trace_rows:,} entries, not {traced:,}: ask less")
        if not failure:
            return Outcome(usage, plan.slots, trace[:traced])
        if failure != _STACK_FULL:
            raise _explain(failure, task, job)
        slots = plan.slots * _GROWTH
        if strategy.stack == "recursive" and job.max_depth is not None:
            slots = min(slots, job.max_depth + 1)


def count(job: Job, slots: int | None) -> tuple[DeviceArray, Outcome]:
    """How many results each task emits."""
    variant = replace(job.variant, results="Count", dtype=np.dtype(np.int64), width=1)
    counts = runtime.empty(job.tasks, np.int64)
    return counts, launch(replace(job, variant=variant), Output(counts), slots)


def _explain(failure: int, task: int, job: Job) -> Exception:
    if failure == _TOO_DEEP:
        return KernelError(
            f"the recursion of task {task} was stopped because it went deeper than "
            f"max_depth={job.max_depth}. Does it have a base case? If so, raise max_depth"
        )
    if failure == _TOO_MANY_PUSHES:
        limit = "once per branch" if job.step.branching else f"children={job.children} frames"
        return KernelError(f"in task {task}, one call of step pushed more than {limit}")
    return InputError(
        f"row {task} of the roots or queries has a number that its whole-number field cannot hold"
    )


def _stack_bytes(kernel: program.Kernel, calls: int) -> int:
    """For the kernel and this many nested calls. On a GPU, too little is a fault."""
    by_ptx = (calls + 1) * (kernel.frame_bytes + _CALL_BYTES)
    if not calls:
        return by_ptx
    # A step with many live values saves more registers than any fixed allowance covers.
    frames = kernel.function._assembly().frames
    own = frames[kernel.function.name]
    return max(by_ptx, own + (calls + 1) * (sum(frames.values()) - own))


@contextlib.contextmanager
def _call_stack(size: int) -> Iterator[None]:
    """Raise CUDA's stack limit for one launch. It costs memory for every resident thread."""
    if size > _MOST_CALL_STACK_BYTES:
        raise OutOfMemoryError(
            f"this recursion needs {size >> 10:,} KiB of call stack per thread, and CUDA allows "
            f"{_MOST_CALL_STACK_BYTES >> 10}. Does it end? If so, use stack='thread'"
        )
    with _changing_the_limit:
        before = runtime.limits().stack
        if size > before:
            runtime.limits(stack=size)
            try:
                yield
            finally:
                runtime.limits(stack=before)
            return
    yield
