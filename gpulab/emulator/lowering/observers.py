"""What the counters and the sanitizer need to know about the accesses of a block."""

from gpulab.emulator.handlers.form import Modifiers
from gpulab.emulator.instructions.access import ACCESS_KINDS, describe_access
from gpulab.emulator.lowering.layout import Block
from gpulab.emulator.lowering.steps import ALL_BYTES, Step
from gpulab.emulator.state import OPENS_WAVE, UNUSED_ELEMENT, WAITS
from gpulab.ptx.flow import step_back
from gpulab.ptx.syntax import Register, Vector


def _is_padding(step: Step, element: int) -> bool:
    """A struct is copied with its padding, which nobody needs to have written."""
    if step.opcode != "ld" or step.used_bytes == ALL_BYTES:
        return False
    size = describe_access(step.opcode, Modifiers(step.modifiers)).type.bits // 8
    return not step.used_bytes >> element * size & (1 << size) - 1


def load_flags(block: Block) -> list[int]:
    """For each step: which of its results nothing reads, and how a warp waits for the others."""
    flags = [0] * len(block.steps)
    live = set(block.live_out)
    for index, step in reversed(list(enumerate(block.steps))):
        if step.opcode in ACCESS_KINDS and step.has_result:
            result = step.operands[0]
            for element, item in enumerate(
                result.items if isinstance(result, Vector) else [result]
            ):
                is_live = isinstance(item, Register) and item.name in live
                flags[index] |= WAITS * is_live
                if (not is_live and step.opcode != "atom") or _is_padding(step, element):
                    flags[index] |= UNUSED_ELEMENT << element
        step_back(live, step)

    in_flight: set[str] = set()
    for index, step in enumerate(block.steps):
        depends = not in_flight.isdisjoint(step.reads)
        is_timed = flags[index] & WAITS and step.origin.modifiers[:1] not in (
            ("param",),
            ("const",),
        )
        if is_timed and (depends or not in_flight):
            flags[index] |= OPENS_WAVE
            in_flight.clear()
        if is_timed or depends:
            in_flight.update(step.writes)
    return flags
