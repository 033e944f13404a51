"""Shuffles and votes of a whole warp, for which no lane has to wait.

They are by far the most common collectives. Any other case goes to the scheduler.
"""

import functools

from gpulab.emulator.handlers.form import Form, Handler
from gpulab.emulator.handlers.values import U32, U64, Value, select
from gpulab.emulator.state import (
    ALL_LANES,
    FIRST,
    LANES,
    MEMBERS,
    RESULT,
    RESULT_PREDICATE,
    VALUE,
    VOTE_ALL,
    VOTE_ANY,
    VOTE_BALLOT,
)


def _register(form: Form, position: int) -> Value:
    place: Value = form.registers + form.op.operands[position]
    return place


def _begin(has_constant_members: bool) -> Form:
    form = Form()
    if has_constant_members:
        named = form.op.operands[MEMBERS].to(U32)
    else:
        named = form.code.load(_register(form, MEMBERS), U32, is_vector=True).reduce("and")
    with form.code.when((named & form.active) != ALL_LANES):
        form.stop_at(form.op)
    return form


@functools.cache
def shuffle(has_constant_members: bool) -> Handler:
    form = _begin(has_constant_members)
    code, values, sources = form.code, _register(form, VALUE), _register(form, FIRST)
    chosen = ((code.load(sources + 4 * lane, U32) & LANES - 1).to(U64) for lane in range(LANES))
    result = code.vector([code.load(values + lane * 4, U32) for lane in chosen])
    code.store(_register(form, RESULT), result)
    return form.finish()


@functools.cache
def vote(has_constant_members: bool, variant: int, is_negated: bool) -> Handler:
    form = _begin(has_constant_members)
    ballot = form.code.load(_register(form, VALUE), U32) ^ ALL_LANES * is_negated
    if variant == VOTE_BALLOT:
        form.code.store(_register(form, RESULT), ballot.broadcast())
        return form.finish()
    everyone, nobody = ballot == ALL_LANES, ballot == 0
    holds = {VOTE_ALL: everyone, VOTE_ANY: ~nobody}.get(variant, everyone | nobody)
    form.code.store(_register(form, RESULT_PREDICATE), select(holds, ballot.like(ALL_LANES), 0))
    return form.finish()
