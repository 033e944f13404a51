"""The handlers of branches, and of the ops that stand for no instruction."""

import functools

from gpulab.emulator.handlers.form import Form, Handler, Shape
from gpulab.emulator.handlers.values import U32, U64, Value
from gpulab.emulator.handlers.views import View
from gpulab.emulator.instructions.memory import address_of
from gpulab.emulator.model import MODEL
from gpulab.emulator.state import CONDITION, NOT_TAKEN, POLL_LIMIT, TAKEN, Op


@functools.cache
def hand_over() -> Handler:
    """For the ops that the scheduler carries out."""
    form = Form()
    form.stop_at(form.op)
    return form.finish()


def _jump(form: Form, position: int, goes_back: bool) -> None:
    """All active lanes go the same way. The scheduler steps in if others may be due."""
    target, warp = View(Op, form.op.operands[position]), form.warp
    if goes_back:
        is_due = (warp.budget <= 1) | (warp.polls >= POLL_LIMIT)
    else:
        is_due = target.address >= warp.horizon
    with form.code.when(is_due):
        form.stop_at(form.op)
    if goes_back:
        warp.budget -= 1
    form.go_to(target)


@functools.cache
def jump(goes_back: bool) -> Handler:
    form = Form()
    _jump(form, TAKEN, goes_back)
    return form.finish()


@functools.cache
def branch(taken_goes_back: bool, other_goes_back: bool) -> Handler:
    form = Form()
    taken: Value = form.code.load(form.registers + form.op.operands[CONDITION], U32) & form.active
    with form.code.when(taken == form.active):
        _jump(form, TAKEN, taken_goes_back)
    with form.code.when(taken == 0):
        _jump(form, NOT_TAKEN, other_goes_back)
    form.stop_at(form.op)
    return form.finish()


@functools.cache
def count() -> Handler:
    """Opens each basic block of an observed launch. `op.size` is its number of instructions."""
    form = Form()
    counts, warp = form.warp.launch.counts[form.op.index], form.warp
    counts.executions += 1
    counts.lanes += form.active.call("ctpop").to(U64)
    warp.instructions += form.op.size
    warp.cycles += form.op.size * MODEL.instruction_latency
    with form.code.when(warp.traced != 0, rarely=True):
        form.stop_at(form.op)
    return form.finish()


@functools.cache
def observe(address: Shape) -> Handler:
    """Precedes each access of an observed launch, and leaves its addresses for the observers."""
    form = Form(shapes=(address,))
    form.code.store(form.warp.launch.addresses.address, address_of(form, form.operands[0]))
    form.stop_at(form.op)
    return form.finish()
