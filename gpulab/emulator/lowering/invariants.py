"""Steps that give a warp the same result in every block, and so run only once for its place."""

from collections import Counter

from gpulab.emulator.lowering.layout import Layout
from gpulab.emulator.lowering.steps import Step
from gpulab.ptx.syntax import Address, Group, Special, leaves

_OPCODES = {"mov", "cvta", "cvt", "add", "sub", "mul", "mad", "neg", "shl", "shr", "div", "rem"}
_OPCODES |= {"and", "or", "xor", "not", "setp", "selp", "min", "max"}
_SPECIALS = ("%tid", "%ntid", "%nctaid", "%lane")


def _is_pure(step: Step) -> bool:
    if step.opcode == "ld":
        address = step.operands[-1]
        is_fixed = isinstance(address, Address) and address.base is None
        return is_fixed and step.origin.modifiers[0] == "param"
    specials = (leaf for leaf in leaves(Group(step.operands)) if isinstance(leaf, Special))
    return (
        step.opcode in _OPCODES
        and "cc" not in step.modifiers
        and all(special.name.startswith(_SPECIALS) for special in specials)
    )


def invariant_steps(kernel: Layout) -> list[Step]:
    """In an order in which they can run."""
    steps = [step for index in kernel.order for step in kernel.blocks[index].steps]
    definitions = Counter(name for step in steps for name in step.writes)
    known: set[str] = set()
    found = []
    for step in steps:
        is_only_definition = step.writes and all(definitions[name] == 1 for name in step.writes)
        if is_only_definition and known.issuperset(step.reads) and _is_pure(step):
            known.update(step.writes)
            found.append(step)
    return found
