"""`malloc` and `free`: next fit over granules, with one granule of header before each block.

Blocks follow each other in the order of the requests. Freed memory comes round again only after
the rest of the heap, which keeps a use after free detectable for as long as possible.
"""

from gpulab.emulator.core.calls import outgoing
from gpulab.emulator.core.lanes import fill_with_garbage, stop
from gpulab.emulator.core.native import call, each, native
from gpulab.emulator.state import BAD_FREE, FREED, GRANULE, HEADER, UNUSED, Heap, Op, Warp


@native
def find_room(heap: Heap, start: int, needed: int) -> int:
    run = 0
    for granule in range(start, heap.granules):
        state = heap.states[granule]
        run = run + 1 if state == UNUSED or state == FREED else 0  # noqa: SIM109
        if run == needed:
            return granule + 1 - needed
    return -1


@native
def allocate(heap: Heap, size: int) -> int:
    if not 0 <= size < heap.smallest_refused:
        return 0
    granules = max(1, (size + GRANULE - 1) // GRANULE)
    header = find_room(heap, heap.rover, granules + 1)
    if header < 0:
        header = find_room(heap, 0, granules + 1)
    if header < 0:
        heap.smallest_refused = size
        return 0
    heap.states[header] = HEADER
    for index in range(granules):
        heap.states[header + 1 + index] = max(1, min(GRANULE, size - index * GRANULE))
    heap.rover = header + 1 + granules
    address = heap.begin + (header + 1) * GRANULE
    fill_with_garbage(address + heap.to_host, granules * GRANULE)
    return address


@native
def malloc(warp: Warp, op: Op) -> None:
    launch = warp.launch
    for lane in each(warp.active):
        frame = outgoing(warp, op, lane)
        frame[0] = allocate(launch.heap, frame[1])
        if launch.note_ordering and frame[0]:
            call(launch.note_ordering, warp, op, frame[0], frame[1])


@native
def free(warp: Warp, op: Op) -> None:
    heap = warp.launch.heap
    for lane in each(warp.active):
        address = outgoing(warp, op, lane)[0]
        if address == 0:
            continue
        granule = (address - heap.begin) // GRANULE
        if (
            address % GRANULE
            or not 0 < granule < heap.granules
            or heap.states[granule - 1] != HEADER
        ):
            stop(warp, op, lane, BAD_FREE, address)
            return
        heap.states[granule - 1] = UNUSED
        while granule < heap.granules and 1 <= heap.states[granule] <= GRANULE:
            heap.states[granule] = FREED
            granule += 1
        heap.smallest_refused = heap.granules * GRANULE
