"""Calls and returns, with a stack for each lane.

Every function has registers of its own, so only a call that may come back into its caller saves
any. They and the return addresses lie apart from local memory, where no kernel can reach them.
A caller writes its arguments just past its frame, which is where the callee's frame begins.
"""

from gpulab.emulator.core.divergence import count_divergence, enqueue, pick_group_after_jump
from gpulab.emulator.core.lanes import (
    fill_with_garbage,
    lane_stack,
    read_word,
    stop,
    write_predicate,
)
from gpulab.emulator.core.native import at, each, lowest, native
from gpulab.emulator.records import Ints, Shorts, Words
from gpulab.emulator.state import (
    BAD_CALL,
    CALLEE,
    CALLER_FRAME,
    FRAME_REGISTER,
    FUNCTION_SPACING,
    SAVED_BYTES,
    SAVED_COUNT,
    SAVED_LIST,
    SIGNATURE,
    STACK_OVERFLOW,
    Op,
    Warp,
    stack_charge,
)

charge = native(stack_charge)


@native
def push(warp: Warp, op: Op, lane: int) -> None:
    stack = at(Words, warp.returns.address + lane * warp.launch.return_stride)
    top = warp.return_top[lane]
    saved = at(Words, op.operands[SAVED_LIST])
    for index in range(op.operands[SAVED_COUNT]):
        register, bits = warp.registers + saved[2 * index], saved[2 * index + 1]
        if bits == 1:
            stack[top] = at(Ints, register)[0]
        elif bits == 16:
            stack[top] = at(Shorts, register)[lane]
        elif bits == 32:
            stack[top] = at(Ints, register)[lane]
        else:
            stack[top] = at(Words, register)[lane]
        top += 1
    stack[top] = warp.stack_charged[lane]
    stack[top + 1] = op.address
    warp.return_top[lane] = top + 2


@native
def pop(warp: Warp, lane: int) -> Op:
    stack = at(Words, warp.returns.address + lane * warp.launch.return_stride)
    top = warp.return_top[lane] - 2
    warp.stack_charged[lane] = stack[top]
    op = at(Op, stack[top + 1])
    top -= op.operands[SAVED_COUNT]
    warp.return_top[lane] = top
    saved = at(Words, op.operands[SAVED_LIST])
    for index in range(op.operands[SAVED_COUNT]):
        offset, bits, value = saved[2 * index], saved[2 * index + 1], stack[top + index]
        if bits == 1:
            write_predicate(warp, offset, 1 << lane, value)
        elif bits == 16:
            at(Shorts, warp.registers + offset)[lane] = value
        elif bits == 32:
            at(Ints, warp.registers + offset)[lane] = value
        else:
            at(Words, warp.registers + offset)[lane] = value
    return op


@native
def call_function(warp: Warp, op: Op) -> None:
    launch = warp.launch
    frames = at(Words, warp.registers + FRAME_REGISTER)
    first_target = read_word(warp, op, CALLEE, lowest(warp.active))
    is_uniform = True
    for lane in each(warp.active):
        target = read_word(warp, op, CALLEE, lane)
        is_uniform = is_uniform and target == first_target
        number = (target - launch.functions_begin) // FUNCTION_SPACING
        routine = launch.routines[number]
        is_function = 0 <= number < launch.routine_count and target % FUNCTION_SPACING == 0
        if not (
            is_function and routine.entry.address and routine.signature == op.operands[SIGNATURE]
        ):
            stop(warp, op, lane, BAD_CALL, target)
            return
        charged = warp.stack_charged[lane] + charge(op.operands[SAVED_BYTES] + routine.local_bytes)
        if charged > launch.stack_limit:
            stop(warp, op, lane, STACK_OVERFLOW, warp.depth[lane] + 1)
            return
        push(warp, op, lane)
        warp.stack_charged[lane] = charged
        warp.depth[lane] += 1
        frames[lane] += op.operands[CALLER_FRAME]
        top = frames[lane] + routine.frame_bytes
        warp.stack_top[lane] = top
        if launch.check_access:
            fill_with_garbage(
                lane_stack(warp, lane) + top - routine.local_bytes, routine.local_bytes
            )
        enqueue(warp, routine.entry, 1 << lane, 0)
    if not is_uniform:
        count_divergence(warp, op)
    warp.budget -= 1
    pick_group_after_jump(warp)


@native
def return_from_function(warp: Warp) -> None:
    frames = at(Words, warp.registers + FRAME_REGISTER)
    for lane in each(warp.active):
        op = pop(warp, lane)
        warp.depth[lane] -= 1
        warp.stack_top[lane] = frames[lane]
        frames[lane] -= op.operands[CALLER_FRAME]
        enqueue(warp, op[1], 1 << lane, 0)
    pick_group_after_jump(warp)


@native
def outgoing(warp: Warp, op: Op, lane: int) -> Words:
    """The results and then the arguments of a call."""
    frame = at(Words, warp.registers + FRAME_REGISTER)[lane]
    return at(Words, lane_stack(warp, lane) + frame + op.operands[CALLER_FRAME])
