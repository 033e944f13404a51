"""Finds races and reads of unwritten memory.

Each granule of memory remembers its last plain write and, for each other kind of access, the
last one and the earlier one whose thread is furthest from it. So every report is a true race, but
one among three or more unordered readers can be missed.
"""

from gpulab.emulator.core.lanes import stop
from gpulab.emulator.core.memory import allocation_of, resolve, space_of
from gpulab.emulator.core.native import at, each, native
from gpulab.emulator.core.ordering import (
    PAGES,
    acquire,
    arrive,
    fence,
    is_ordered,
    open_barrier,
    order_lanes,
    release,
    thread_id,
)
from gpulab.emulator.core.shadow import Entry, find, reserve
from gpulab.emulator.records import Ints, Record
from gpulab.emulator.state import (
    ACQUIRE,
    FENCE,
    GARBAGE,
    LANES,
    LOAD,
    LOCAL,
    MALLOC,
    MAX_BLOCK_THREADS,
    OP_INDEX_BITS,
    RACE,
    RELEASE,
    RUNNING,
    SANITIZER_FULL,
    SHARED,
    STORE,
    STRONG,
    SYNCWARP,
    UNUSED_ELEMENT,
    UNWRITTEN,
    VECTOR_SHIFT,
    Op,
    Warp,
)

# A page keeps each kind of access in a plane of its own, made when first needed.
READ, WRITE, STRONG_READ, STRONG_WRITE = range(4)
PAGE_SHIFT = 6


class Access(Record):
    who: int  # thread and op
    time: int  # 0 if there was none


ACCESS_BYTES = Access.stride()


@native
def depth_of(kind: int) -> int:
    return 1 if kind == WRITE else 2


@native
def history(page: Entry, kind: int, granule: int) -> Access:
    return at(Access, page.values[kind])[(granule & ((1 << PAGE_SHIFT) - 1)) * depth_of(kind)]


@native
def is_current(warp: Warp, access: Access, is_shared: bool) -> bool:
    """Blocks that were resident before have used the same shared memory."""
    block = (access.who >> OP_INDEX_BITS) // MAX_BLOCK_THREADS
    return access.time != 0 and (not is_shared or block == warp.block.number)


@native
def distance(warp: Warp, lane: int, access: Access, is_shared: bool) -> int:
    """How much synchronisation it would take to order an access before this lane."""
    if not is_current(warp, access, is_shared):
        return 0
    differing = access.who >> OP_INDEX_BITS ^ thread_id(warp, lane)
    if differing >= MAX_BLOCK_THREADS:
        return 3
    if differing == 0 or access.time < warp.block.last_barrier:
        return 0
    return 2 if differing >= LANES else 1


@native
def forget(page: Entry, granule: int) -> None:
    for kind in range(4):
        if page.values[kind]:
            for index in range(depth_of(kind)):
                history(page, kind, granule)[index].time = 0


@native
def check_granule(
    warp: Warp, op: Op, lane: int, page: Entry, granule: int, is_shared: bool
) -> bool:
    """Check and remember one access; return whether this launch had written the granule."""
    sanitizer = warp.launch.sanitizer
    kind = (READ if op.variant == LOAD else WRITE) + (STRONG_READ if op.flags & STRONG else 0)
    was_written = False
    for other in range(4):
        if not page.values[other]:
            continue
        conflicts = (kind | other) & WRITE != 0 and kind & other & STRONG_READ == 0
        for index in range(depth_of(other)):
            access = history(page, other, granule)[index]
            if not is_current(warp, access, is_shared):
                continue
            was_written = was_written or other & WRITE != 0
            if conflicts and not is_ordered(warp, lane, access.who >> OP_INDEX_BITS, access.time):
                warp.launch.status_other = access.who
                stop(warp, op, lane, RACE, warp.launch.addresses[lane])
                return True

    if not page.values[kind]:
        page.values[kind] = reserve(sanitizer, ACCESS_BYTES * depth_of(kind) << PAGE_SHIFT)
    last = history(page, kind, granule)
    if kind == WRITE:
        forget(page, granule)
    elif distance(warp, lane, last, is_shared) >= distance(warp, lane, last[1], is_shared):
        last[1].who = last.who
        last[1].time = last.time
    last.who = thread_id(warp, lane) << OP_INDEX_BITS | op.index
    last.time = sanitizer.now
    return was_written


@native
def unwritten_element(op: Op, unwritten: int) -> int:
    """The offset of the first element in use whose bytes are all in the mask, or -1."""
    size = op.size >> op.operands[VECTOR_SHIFT]
    whole = (1 << size) - 1
    for element in range(1 << op.operands[VECTOR_SHIFT]):
        if (
            unwritten >> element * size & whole == whole
            and not op.flags & UNUSED_ELEMENT << element
        ):
            return element * size
    return -1


@native
def garbage_bytes(host: int, address: int, size: int) -> int:
    """A bit for each byte of an access that lies in a word of the fill pattern."""
    words = at(Ints, host - (address & 3))
    mask = 0
    for index in range((size + 3) >> 2):
        if words[index] == GARBAGE:
            mask |= 15 << 4 * index
    return mask


@native
def check_lane(warp: Warp, op: Op, lane: int) -> None:
    launch, sanitizer = warp.launch, warp.launch.sanitizer
    address = launch.addresses[lane]
    host = resolve(warp, op, lane, address)
    if not host:
        return
    space = space_of(op, address)
    is_shared = space == SHARED
    unwritten = -1
    if space != LOCAL:
        # Device addresses are aligned; the top bit keeps them apart from the host's.
        place = host if is_shared else address | 1 << 62
        if op.flags & RELEASE:
            fence(warp, op, lane)
        if op.flags & STRONG and op.variant != STORE:
            acquire(warp, lane, place, op.flags & ACQUIRE != 0 or not sanitizer.strict)
        shift = sanitizer.granule_shift
        page = find(sanitizer, place >> shift >> PAGE_SHIFT, PAGES, True)
        for index in range(op.size >> shift):
            if check_granule(warp, op, lane, page, (place >> shift) + index, is_shared):
                unwritten &= ~(((1 << (1 << shift)) - 1) << (index << shift))
            if launch.status != RUNNING:
                return
        if op.flags & STRONG and op.variant != LOAD:
            release(warp, lane, place, is_shared)
    if op.variant == STORE:
        return
    # Earlier launches and local stores leave no history, so there the fill pattern must tell.
    if space == LOCAL or (not is_shared and allocation_of(launch, address).starts_as_garbage):
        unwritten &= garbage_bytes(host, address, op.size)
    elif not is_shared:
        return
    offset = unwritten_element(op, unwritten)
    if offset >= 0:
        stop(warp, op, lane, UNWRITTEN, address + offset)


@native
def has_room(warp: Warp, op: Op) -> bool:
    sanitizer = warp.launch.sanitizer
    if sanitizer.free > sanitizer.end:
        stop(warp, op, 0, SANITIZER_FULL, 0)
    return sanitizer.free <= sanitizer.end


@native
def check_access(warp: Warp, op: Op) -> int:
    if has_room(warp, op):
        for lane in each(warp.active):
            if warp.launch.status == RUNNING:
                check_lane(warp, op, lane)
    return 0


@native
def forget_block(warp: Warp, address: int, size: int) -> None:
    """`malloc` orders a block's new owner after its old one."""
    sanitizer = warp.launch.sanitizer
    first = (address | 1 << 62) >> sanitizer.granule_shift
    page = at(Entry, 0)
    for granule in range(first, first + (size + 3 >> sanitizer.granule_shift)):
        if granule == first or granule & ((1 << PAGE_SHIFT) - 1) == 0:
            page = find(sanitizer, granule >> PAGE_SHIFT, PAGES, False)
        if page.address:
            forget(page, granule)


@native
def note_ordering(warp: Warp, op: Op, first: int, second: int) -> int:
    """Take note of a fence or a `__syncwarp` (lanes), a `malloc` (address, size), or a barrier
    (its number, and whether the warp arrives or the barrier opens)."""
    if not has_room(warp, op):
        return 0
    if op.kind == FENCE:
        for lane in each(first):
            fence(warp, op, lane)
    elif op.kind == MALLOC:
        forget_block(warp, first, second)
    elif op.variant == SYNCWARP:
        order_lanes(warp, first)
    elif second:
        arrive(warp, first)
    else:
        open_barrier(warp.block, first)
    return 0


ENTRY_POINTS = (check_access, note_ordering)
