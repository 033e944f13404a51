"""What every part of the core needs: a lane's registers, and a way to stop the launch."""

from gpulab.emulator.core.native import at, native
from gpulab.emulator.records import Ints, Words
from gpulab.emulator.state import ALL_LANES, GARBAGE, NEGATED, RUNNING, Op, Warp


@native
def stop(warp: Warp, op: Op, lane: int, status: int, value: int) -> None:
    """End the warp's turn and hand over to Python. The first reason stands."""
    launch = warp.launch
    warp.budget = 0
    if launch.status == RUNNING:
        launch.status = status
        launch.status_warp = warp
        launch.status_op = op
        launch.status_lane = lane
        launch.status_value = value


@native
def is_absent(op: Op, position: int) -> bool:
    return op.constants >> position & 1 == 1 and op.operands[position] == -1


@native
def read_int(warp: Warp, op: Op, position: int, lane: int) -> int:
    operand = op.operands[position]
    if op.constants >> position & 1:
        return operand & 0xFFFFFFFF
    return at(Ints, warp.registers + operand)[lane]


@native
def read_word(warp: Warp, op: Op, position: int, lane: int) -> int:
    operand = op.operands[position]
    if op.constants >> position & 1:
        return operand
    return at(Words, warp.registers + operand)[lane]


@native
def read_predicate(warp: Warp, op: Op, position: int) -> int:
    """The lanes in which it holds."""
    operand = op.operands[position]
    if op.constants >> position & 1:
        return ALL_LANES if operand else 0
    holds = at(Ints, warp.registers + operand)[0]
    return holds ^ ALL_LANES if op.flags & NEGATED else holds


@native
def write_predicate(warp: Warp, offset: int, lanes: int, holds: int) -> None:
    register = at(Ints, warp.registers + offset)
    register[0] = register[0] & ~lanes | holds & lanes


@native
def lane_stack(warp: Warp, lane: int) -> int:
    """The host address of a lane's local memory."""
    return warp.local + lane * warp.launch.local_stride


@native
def fill_with_garbage(host: int, size: int) -> None:
    words = at(Ints, host)
    for index in range((size + 3) >> 2):
        words[index] = GARBAGE
