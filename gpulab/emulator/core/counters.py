"""Counts the sectors, bank conflicts and atomics of a warp's access, and records the trace."""

from gpulab.emulator.core.caches import access_lines
from gpulab.emulator.core.lanes import stop
from gpulab.emulator.core.memory import allocation_of, space_of
from gpulab.emulator.core.native import each, lowest, native, popcount
from gpulab.emulator.core.vectors import lanes_with_word
from gpulab.emulator.model import MODEL
from gpulab.emulator.state import (
    ATOMIC,
    CONTENTION_SLOTS,
    GENERIC,
    GLOBAL,
    LANES,
    LINE_SLOTS,
    LOAD,
    LOCAL,
    OBSERVE,
    OPENS_WAVE,
    SHARED,
    STORE,
    TRACE_FULL,
    WAITS,
    Launch,
    Op,
    Profile,
    Warp,
)

L1_SECTORS, SHARED_LATENCY = MODEL.l1_sectors, MODEL.shared_latency
LOCAL_LINES = 1 << 54
TAG_MASK = LOCAL_LINES - 1
# `line_index` counts down from this, so that zeroed memory is an empty table.
NO_LINE = 255


@native
def add_sectors(profile: Profile, count: int, tag: int, sectors: int) -> int:
    """Add to the request's list of lines, and return its new length.

    Whether a line is new is hard to predict, so only a collision in `line_index` takes a branch.
    """
    lines, slot = profile.lines, (tag * 0x2545F4914F6CDD1D) >> 40 & (LINE_SLOTS - 1)
    lines[count].tag = tag
    lines[count].sectors = 0
    lines[count].slot = slot
    index = min(NO_LINE - profile.line_index[slot], count)
    if lines[index].tag != tag:
        index = 0
        while lines[index].tag != tag:
            index += 1
    profile.line_index[slot] = NO_LINE - index
    lines[index].sectors |= sectors
    return count + (index == count)


@native
def stable_address(launch: Launch, address: int) -> int:
    """The address as if allocations were numbered in the order that this launch first uses them."""
    allocation = allocation_of(launch, address)
    if allocation.launch_seen != launch.serial:
        launch.profile.allocations_seen += 1
        allocation.launch_seen = launch.serial
        allocation.ordinal = launch.profile.allocations_seen
    return (allocation.ordinal << 40) + address - allocation.begin


@native
def list_global_lines(launch: Launch, lanes: int) -> int:
    profile, addresses = launch.profile, launch.addresses
    count = 0
    while lanes:
        line, sectors = addresses[lowest(lanes)] >> 7, 0
        while lanes and addresses[lowest(lanes)] >> 7 == line:
            sectors |= 1 << (addresses[lowest(lanes)] >> 5 & 3)
            lanes &= lanes - 1
        count = add_sectors(
            profile, count, stable_address(launch, line << 7) >> 7 & TAG_MASK, sectors
        )
    return count


@native
def list_local_lines(warp: Warp, op: Op, lanes: int) -> int:
    """Hardware interleaves local memory: one line holds the same word of all 32 lanes."""
    profile, addresses, count = warp.launch.profile, warp.launch.addresses, 0
    for word in range((op.size + 3) >> 2):
        first = LOCAL_LINES + (warp.slot << 32) + word
        for lane in each(lanes):
            line = first + ((addresses[lane] & 0xFFFFFFFF) >> 2)
            count = add_sectors(profile, count, line, 1 << (lane >> 3))
    return count


@native
def count_cached(warp: Warp, op: Op, space: int, lanes: int) -> int:
    """Count a request to global or local memory, and return its latency."""
    launch, lines = warp.launch, warp.launch.profile.lines
    count = (
        list_global_lines(launch, lanes) if space == GLOBAL else list_local_lines(warp, op, lanes)
    )
    sectors = 0
    for index in range(count):
        sectors += popcount(lines[index].sectors)
        warp.launch.profile.line_index[lines[index].slot] = 0
    latency = access_lines(warp, op, count)
    counts = launch.counts[op.index]
    if space == GLOBAL and op.variant == LOAD:
        counts.global_load_requests += 1
        counts.global_load_sectors += sectors
    elif space == GLOBAL and op.variant == STORE:
        counts.global_store_requests += 1
        counts.global_store_sectors += sectors
    elif op.variant == LOAD:
        counts.local_load_requests += 1
        counts.local_load_sectors += sectors
    elif op.variant == STORE:
        counts.local_store_requests += 1
        counts.local_store_sectors += sectors
    passes = max(count, (sectors + L1_SECTORS - 1) // L1_SECTORS)
    warp.block.l1_cycles += passes
    return latency + passes


@native
def bank_passes(launch: Launch, lanes: int) -> int:
    """The most different words that these lanes need from one of the 32 banks."""
    profile = launch.profile
    used = passes = 0
    for lane in each(lanes):
        word = launch.addresses[lane] >> 2
        bank = word & 31
        users = profile.bank_users[bank] if used >> bank & 1 else 0
        is_new = True
        for other in each(users):
            is_new = is_new and launch.addresses[other] >> 2 != word
        profile.bank_users[bank] = users | is_new << lane
        used |= 1 << bank
        passes = max(passes, popcount(profile.bank_users[bank]))
    return passes


@native
def count_shared(warp: Warp, op: Op, lanes: int, may_conflict: bool) -> int:
    """Wide accesses go 128 bytes at a time: by half warps at 8 bytes, by quarters at 16."""
    width = LANES if op.size <= 4 else 16 if op.size == 8 else 8
    passes = 0
    while lanes:
        phase_lanes = lanes & ((1 << width) - 1) << (lowest(lanes) & -width)
        lanes &= ~phase_lanes
        phase_passes = bank_passes(warp.launch, phase_lanes) if may_conflict else 1
        warp.launch.counts[op.index].shared_bank_conflicts += phase_passes - 1
        passes += phase_passes
    warp.block.l1_cycles += passes
    return SHARED_LATENCY + passes


@native
def count_atomics(warp: Warp, op: Op, space: int, lanes: int) -> None:
    """Atomics on one address take turns: in shared memory within a block, else across the GPU."""
    launch = warp.launch
    launch.counts[op.index].atomics += popcount(lanes)
    most = 0
    while lanes:
        address = launch.addresses[lowest(lanes)]
        same = lanes & lanes_with_word(launch.addresses, address)
        lanes &= ~same
        most = max(most, popcount(same))
        if space == GLOBAL:
            slot = (stable_address(launch, address) * 0x2545F4914F6CDD1D) >> 40
            launch.profile.contention[slot & (CONTENTION_SLOTS - 1)] += popcount(same)
    if space == SHARED:
        warp.block.l1_cycles += most - 1


@native
def count_access(warp: Warp, op: Op, notable: int) -> int:
    """Lanes that are not `notable` add no sector and no conflict."""
    remaining, latency = warp.active, 0
    while remaining:
        space, lanes = space_of(op, warp.launch.addresses[lowest(remaining)]), remaining
        if op.space == GENERIC:
            for lane in each(remaining):
                if space_of(op, warp.launch.addresses[lane]) != space:
                    lanes &= ~(1 << lane)
        remaining &= ~lanes
        if op.variant == ATOMIC:
            count_atomics(warp, op, space, lanes)
        if space == SHARED:
            latency = max(latency, count_shared(warp, op, lanes, notable != 0))
        elif space == GLOBAL or space == LOCAL:  # noqa: SIM109
            latency = max(latency, count_cached(warp, op, space, lanes & notable))
    # Independent loads are in flight together, so a wave of them waits only for its slowest.
    if op.flags & OPENS_WAVE:
        warp.wave_latency = 0
    if op.flags & WAITS and latency > warp.wave_latency:
        warp.cycles += latency - warp.wave_latency
        warp.wave_latency = latency
    return 0


@native
def record_event(warp: Warp, op: Op) -> int:
    profile = warp.launch.profile
    if profile.event_count == profile.event_limit:
        stop(warp, op, lowest(warp.active), TRACE_FULL, 0)
        return 0
    event = profile.events[profile.event_count]
    profile.event_count += 1
    event.op_index = op.index
    event.lanes = warp.active
    if op.kind == OBSERVE:
        for lane in range(LANES):
            event.addresses[lane] = warp.launch.addresses[lane]
    return 0


ENTRY_POINTS = (count_access, record_event)
