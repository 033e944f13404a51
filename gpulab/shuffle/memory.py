"""What instructions do to memory, and whether two accesses can meet."""

import math
from dataclasses import dataclass

from gpulab.ptx.syntax import TYPE_BITS, Address, Instruction
from gpulab.shuffle import terms
from gpulab.shuffle.terms import Term

_SPACES = ("global", "shared", "local", "const", "param")
_HINTS = ("weak", "nc", "ca", "cg", "cs", "wb", "wt", "v2", "v4", "v8")

# These neither write memory nor order it. Whatever is not listed is taken to do both.
_HARMLESS = """
    abs activemask add addc and bfe bfi bfind bmsk bra brev brx clz cnot copysign cos cvt cvta div
    dp2a dp4a ex2 exit fma fns isspacep lg2 lop3 mad mad24 madc match max min mov mul mul24 neg not
    or popc prefetch prmt rcp redux rem ret rsqrt sad selp set setp shf shfl shl shr sin slct sqrt
    sub subc szext tanh testp tex tld4 trap vote xor"""
HARMLESS = frozenset(_HARMLESS.split())


@dataclass(frozen=True)
class Access:
    """The form of a load or a store: `count` elements of one type."""

    space: str  # or "generic"
    type: str
    count: int
    operand: Address
    is_plain: bool  # not volatile, acquiring or anything else that says more than where and what
    is_read_only: bool  # nothing writes this memory while the kernel runs

    @property
    def element_bytes(self) -> int:
        return TYPE_BITS[self.type] // 8

    @property
    def bytes(self) -> int:
        return self.count * self.element_bytes


def access(instruction: Instruction) -> Access | None:
    """None for any instruction but a load or a store."""
    modifiers = [name.removesuffix("::cta") for name in instruction.modifiers]
    types = [name for name in modifiers if name in TYPE_BITS and name != "pred"]
    position = 0 if instruction.opcode == "st" else 1
    addresses = [o for o in instruction.operands[position : position + 1] if isinstance(o, Address)]
    if instruction.opcode not in ("ld", "ldu", "st") or len(types) != 1 or len(addresses) != 1:
        return None
    bare = (name.partition("::")[0] for name in modifiers)
    space = next((name for name in bare if name in _SPACES), "generic")
    count = next((int(name[1]) for name in modifiers if name in ("v2", "v4", "v8")), 1)
    is_plain = all(
        name in (space, *types, *_HINTS) or name.startswith(("L1::", "L2::", "param::"))
        for name in modifiers
    )
    is_read_only = "nc" in modifiers or space == "const"
    return Access(space, types[0], count, addresses[0], is_plain, is_read_only)


def may_overlap(store: Access, stored_at: Term, load: Access, loaded_at: Term) -> bool:
    """Whether the store of any thread can touch what any thread has loaded.

    Two pointers may always be the same. Within one array only interleaving keeps accesses apart,
    as with the fields of a struct.
    """
    if load.is_read_only or store.space not in (load.space, "generic"):
        return False
    if store.space != load.space:
        return True
    written, read = terms.summands(stored_at), terms.summands(loaded_at)
    gap = written.pop((), 0) - read.pop((), 0)
    strides = [1 << 32]  # an index that overflows moves the address by a multiple of this
    for factors in written.keys() | read.keys():
        a, b = written.get(factors, 0), read.get(factors, 0)
        is_common = all(factor.op == "symbol" for factor in factors)
        strides += [a - b] if is_common else [a, b]
    stride = math.gcd(*strides)
    return not load.bytes <= gap % stride <= stride - store.bytes
