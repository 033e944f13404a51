"""Counts the sectors, bank conflicts and atomics of a warp's access, and records the trace."""

from gpulab.emulator.core.caches import access_line
from gpulab.emulator.core.lanes import stop
from gpulab.emulator.core.memory import allocation_of, space_of, within_space
from gpulab.emulator.core.native import each, lowest, native, popcount
from gpulab.emulator.model import MODEL
from gpulab.emulator.state import (
    ATOMIC,
    CONTENTION_SLOTS,
    GENERIC,
    GLOBAL,
    LANES,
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
LOCAL_LINES = 1 << 56


@native
def add_sectors(profile: Profile, seen: int, tag: int, sectors: int) -> int:
    """Add to the request's list of lines. `seen`, a one-word Bloom filter, spares most searches."""
    bit = 1 << ((tag * 0x2545F4914F6CDD1D) >> 58 & 63)
    index = profile.line_count - 1 if seen & bit else -1
    while index >= 0 and profile.lines[index].tag != tag:
        index -= 1
    if index < 0:
        index = profile.line_count
        profile.line_count += 1
        profile.lines[index].tag = tag
        profile.lines[index].sectors = 0
    profile.lines[index].sectors |= sectors
    return seen | bit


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
def list_global_lines(launch: Launch, lanes: int) -> None:
    profile, addresses = launch.profile, launch.addresses
    line, sectors, seen = addresses[lowest(lanes)] >> 7, 0, 0
    for lane in each(lanes):
        if addresses[lane] >> 7 != line:
            seen = add_sectors(profile, seen, line, sectors)
            line, sectors = addresses[lane] >> 7, 0
        sectors |= 1 << (addresses[lane] >> 5 & 3)
    add_sectors(profile, seen, line, sectors)
    for index in range(profile.line_count):
        profile.lines[index].tag = stable_address(launch, profile.lines[index].tag << 7) >> 7


@native
def list_local_lines(warp: Warp, op: Op, lanes: int) -> None:
    """Hardware interleaves local memory: one line holds the same word of all 32 lanes."""
    seen = 0
    for lane in each(lanes):
        line = (
            LOCAL_LINES + (warp.slot << 30) + (within_space(op, warp.launch.addresses[lane]) >> 2)
        )
        for word in range((op.size + 3) >> 2):
            seen = add_sectors(warp.launch.profile, seen, line + word, 1 << (lane >> 3))


@native
def count_cached(warp: Warp, op: Op, space: int, lanes: int) -> int:
    """Count a request to global or local memory, and return its latency."""
    launch, profile = warp.launch, warp.launch.profile
    profile.line_count = 0
    if space == GLOBAL:
        list_global_lines(launch, lanes)
    else:
        list_local_lines(warp, op, lanes)
    sectors = latency = 0
    for index in range(profile.line_count):
        line = profile.lines[index]
        sectors += popcount(line.sectors)
        latency = max(latency, access_line(warp, op, line.tag, line.sectors))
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
    passes = max(profile.line_count, (sectors + L1_SECTORS - 1) // L1_SECTORS)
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
def count_shared(warp: Warp, op: Op, lanes: int) -> int:
    """Wide accesses go 128 bytes at a time: by half warps at 8 bytes, by quarters at 16."""
    width = min(LANES, 128 // op.size)
    passes = 0
    for phase in range(LANES // width):
        phase_lanes = lanes & ((1 << width) - 1) << phase * width
        if phase_lanes:
            phase_passes = bank_passes(warp.launch, phase_lanes)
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
        same = 0
        for lane in each(lanes):
            same |= (launch.addresses[lane] == address) << lane
        lanes &= ~same
        most = max(most, popcount(same))
        if space == GLOBAL:
            slot = (stable_address(launch, address) * 0x2545F4914F6CDD1D) >> 40
            launch.profile.contention[slot & (CONTENTION_SLOTS - 1)] += popcount(same)
    if space == SHARED:
        warp.block.l1_cycles += most - 1


@native
def count_access(warp: Warp, op: Op) -> int:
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
            latency = max(latency, count_shared(warp, op, lanes))
        elif space == GLOBAL or space == LOCAL:  # noqa: SIM109
            latency = max(latency, count_cached(warp, op, space, lanes))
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
