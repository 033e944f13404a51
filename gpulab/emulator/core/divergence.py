"""Which lanes of a warp run next.

Lanes that part ways wait in groups. The deepest call runs first, and within it the earliest op.
Lowering puts a join after its branches and a loop's exit after its body, so lanes meet again at
the first chance. Lanes that spin yield to the others, as on Volta and later.
"""

from gpulab.emulator.core.lanes import read_int, read_predicate, stop
from gpulab.emulator.core.native import at, each, lowest, native
from gpulab.emulator.records import Words
from gpulab.emulator.state import (
    BAD_SWITCH,
    CONDITION,
    IS_GUARD,
    NOT_TAKEN,
    POLL_LIMIT,
    SELECTOR,
    TAKEN,
    TARGET_COUNT,
    TARGET_LIST,
    Op,
    Warp,
)

NO_HORIZON = 1 << 62

# Divergence resets the count of polls, as it is a sign of progress. This bound holds regardless.
STALENESS_LIMIT = 1 << 16


@native
def enqueue(warp: Warp, op: Op, lanes: int, yielded: int) -> None:
    """Let lanes of one call depth wait at an op, together with any that are there already."""
    depth = warp.depth[lowest(lanes)]
    for index in range(warp.group_count):
        group = warp.groups[index]
        if group.op.address == op.address and group.depth == depth:
            group.lanes |= lanes
            group.yielded &= yielded
            return
    group = warp.groups[warp.group_count]
    group.op = op
    group.depth = depth
    group.lanes = lanes
    group.yielded = yielded
    warp.group_count += 1


@native
def pick_group(warp: Warp) -> None:
    """Make the best waiting group active. With none waiting, no lane is active."""
    warp.staleness += warp.polls
    warp.polls = 0
    warp.active = 0
    if warp.group_count == 0:
        return
    best = warp.groups[0]
    for index in range(1, warp.group_count):
        group = warp.groups[index]
        if group.yielded != best.yielded:
            is_better = best.yielded == 1
        elif group.depth != best.depth:
            is_better = group.depth > best.depth
        else:
            is_better = group.op.address < best.op.address
        if is_better:
            best = group
    warp.op = best.op
    warp.active = best.lanes
    depth, all_have_yielded = best.depth, best.yielded

    warp.group_count -= 1
    last = warp.groups[warp.group_count]
    best.op = last.op
    best.depth = last.depth
    best.lanes = last.lanes
    best.yielded = last.yielded

    horizon = NO_HORIZON
    for index in range(warp.group_count):
        group = warp.groups[index]
        if all_have_yielded:
            group.yielded = 0
        if group.depth == depth and not group.yielded:
            horizon = min(horizon, group.op.address)
    warp.horizon = horizon
    if warp.group_count == 0:
        warp.staleness = 0


@native
def pick_group_after_jump(warp: Warp) -> None:
    """If the same lanes go on, nothing has changed, so their polls still count."""
    active, polls = warp.active, warp.polls
    pick_group(warp)
    if warp.active == active:
        warp.staleness = max(0, warp.staleness - polls)
        warp.polls = polls


@native
def go_to(warp: Warp, op: Op) -> None:
    """Move the active lanes on, unless lanes that are further behind should run first."""
    if op.address < warp.horizon:
        warp.op = op
    else:
        enqueue(warp, op, warp.active, 0)
        pick_group(warp)


@native
def count_divergence(warp: Warp, op: Op) -> None:
    counts = warp.launch.counts
    if counts.address and not op.flags & IS_GUARD:
        counts[op.index].divergent_branches += 1


@native
def loop_back(warp: Warp, target: Op, lanes: int) -> None:
    warp.budget -= 1
    warp.staleness += 1
    is_spinning = warp.polls >= POLL_LIMIT or warp.staleness >= STALENESS_LIMIT
    if is_spinning:
        warp.budget = warp.polls = warp.staleness = 0
    enqueue(warp, target, lanes, is_spinning)


@native
def send(warp: Warp, op: Op, target: Op, lanes: int) -> None:
    if lanes and target.address <= op.address:
        loop_back(warp, target, lanes)
    elif lanes:
        enqueue(warp, target, lanes, 0)


@native
def branch(warp: Warp, op: Op) -> None:
    """The handler of a branch deals with the easy cases itself."""
    active = warp.active
    taken = read_predicate(warp, op, CONDITION) & active
    send(warp, op, at(Op, op.operands[TAKEN]), taken)
    send(warp, op, at(Op, op.operands[NOT_TAKEN]), active & ~taken)
    if taken == 0 or taken == active:
        pick_group_after_jump(warp)
    else:
        count_divergence(warp, op)
        pick_group(warp)


@native
def switch(warp: Warp, op: Op) -> None:
    targets = at(Words, op.operands[TARGET_LIST])
    first = read_int(warp, op, SELECTOR, lowest(warp.active))
    is_uniform = True
    for lane in each(warp.active):
        choice = read_int(warp, op, SELECTOR, lane)
        if choice >= op.operands[TARGET_COUNT]:
            stop(warp, op, lane, BAD_SWITCH, choice)
            return
        is_uniform = is_uniform and targets[choice] == targets[first]
        send(warp, op, at(Op, targets[choice]), 1 << lane)
    if not is_uniform:
        count_divergence(warp, op)
    pick_group(warp)
