"""Code generation: a shuffle in place of a load, and the load again for lanes that it cannot serve.

A lane falls back if its neighbour is beyond the warp, in another row of the block, not active, or
in another trip of a loop. No branch is added.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gpulab.ptx.flow import FlowGraph
from gpulab.ptx.syntax import (
    TYPE_BITS,
    Function,
    Instruction,
    Integer,
    Operand,
    Register,
    Special,
    Statement,
    Vector,
    leaves,
)
from gpulab.shuffle.detection import Match
from gpulab.shuffle.emulation import Load, synchronises

# "no_load" and "no_corner" give wrong results. They show what the loads and the fallback cost.
VARIANTS = ("full", "no_corner", "no_load")


@dataclass
class _Stretch:
    """What the shuffles in one run of straight code share.

    The lanes that were active at its start all reach its end, so one mask serves throughout.
    """

    mask: Register | None = None
    position: tuple[Register, Register, Register] | None = None  # lane, tid.x and ntid.x
    falls_back: dict[int, Register] = field(default_factory=dict)  # by delta


def synthesise(
    function: Function, graph: FlowGraph, matches: Mapping[Load, Match], variant: str, prefix: str
) -> Function:
    """`prefix` starts the names of new registers, and no name in the module."""
    return _Synthesis(function, variant, prefix).rewrite(graph, matches)


class _Synthesis:
    def __init__(self, function: Function, variant: str, prefix: str) -> None:
        self._function, self._variant, self._prefix = function, variant, prefix
        self._registers = dict(function.registers)
        self._numbers: dict[str, itertools.count[int]] = defaultdict(itertools.count)
        self._kept: dict[Load, list[list[Register]]] = {}  # the 32-bit words of each element
        self._trips: dict[int, Register] = {}  # by loop header
        self._code: list[Instruction] = []

    def rewrite(self, graph: FlowGraph, matches: Mapping[Load, Match]) -> Function:
        if self._variant == "full":
            headers = {h for load, match in matches.items() if match.delta for h in load.loops}
            self._trips = {header: self._new("trip") for header in sorted(headers)}
        # By identity, since two instructions may well be spelled alike.
        targets = {id(load.instruction): load for load in matches}
        sources = {id(match.source.instruction): match.source for match in matches.values()}
        rewritten: dict[int, list[Instruction]] = {}
        for index in graph.convergent_order:
            stretch = _Stretch()
            self._count_trips(graph, index)
            for instruction in graph.blocks[index].instructions:
                if load := targets.get(id(instruction)):
                    self._replace(load, matches[load], stretch)
                else:
                    self._code.append(instruction)
                if source := sources.get(id(instruction)):
                    self._kept[source] = list(map(self._keep, _destinations(source)))
                if synchronises(instruction):
                    stretch = _Stretch()
                # New code is charged to the source line of the instruction that it serves.
                code = [replace(item, source=instruction.source) for item in self._code]
                rewritten[id(instruction)], self._code = code, []
        # Counters also start at zero on entry, for a loop with no instruction before it.
        body: list[Statement] = [
            Instruction("mov", ("u32",), (trip, Integer(0))) for trip in self._trips.values()
        ]
        for statement in self._function.body or ():
            body += rewritten.get(id(statement), [statement])
        return replace(self._function, registers=self._registers, body=tuple(body))

    def _new(self, role: str, kind: str = "b32") -> Register:
        name = f"{self._prefix}{role}{next(self._numbers[role])}"
        self._registers[name] = kind
        return Register(name)

    def _emit(self, mnemonic: str, *operands: Operand | int) -> None:
        opcode, *modifiers = mnemonic.split(".")
        values = tuple(Integer(item) if isinstance(item, int) else item for item in operands)
        self._code.append(Instruction(opcode, tuple(modifiers), values))

    def _compute(self, role: str, mnemonic: str, *operands: Operand | int) -> Register:
        result = self._new(role, "pred" if mnemonic.startswith("setp") else "b32")
        self._emit(mnemonic, result, *operands)
        return result

    def _count_trips(self, graph: FlowGraph, index: int) -> None:
        for header, trip in self._trips.items():
            if index == header:
                self._emit("add.u32", trip, trip, 1)
            elif index == graph.immediate_dominators[header] != 0:
                self._emit("mov.u32", trip, 0)

    def _bits(self, register: Register) -> int:
        return TYPE_BITS[self._registers[register.name]]

    def _keep(self, value: Register) -> list[Register]:
        """Copy a loaded value, since the kernel is free to overwrite it."""
        if self._bits(value) == 64:
            words = [self._new("kept"), self._new("kept")]
            self._emit("mov.b64", Vector(tuple(words)), value)
            return words
        word = value if self._bits(value) == 32 else Vector((value, value))
        return [self._compute("kept", "mov.b32", word)]

    def _replace(self, load: Load, match: Match, stretch: _Stretch) -> None:
        delta = 0 if self._variant == "no_load" else match.delta
        fallback = self._fallback(load, delta, stretch) if self._variant == "full" and delta else []
        elements = self._kept[match.source][match.element :]
        for target, words in zip(_destinations(load), elements, strict=False):
            if self._bits(target) == 32:
                self._fetch(target, words[0], delta, stretch)
                continue
            moved = [self._fetch(self._new("word"), word, delta, stretch) for word in words]
            if self._bits(target) == 64:
                self._emit("mov.b64", target, Vector(tuple(moved)))
            else:
                self._emit("mov.b32", Vector((target, self._new("spare", "b16"))), *moved)
        self._code += fallback

    def _mask(self, stretch: _Stretch) -> Register:
        stretch.mask = stretch.mask or self._compute("active", "activemask.b32")
        return stretch.mask

    def _fetch(self, target: Register, word: Register, delta: int, stretch: _Stretch) -> Register:
        if delta > 0:
            self._emit("shfl.sync.down.b32", target, word, delta, 31, self._mask(stretch))
        elif delta < 0:
            self._emit("shfl.sync.up.b32", target, word, -delta, 0, self._mask(stretch))
        else:
            self._emit("mov.b32", target, word)
        return target

    def _fallback(self, load: Load, delta: int, stretch: _Stretch) -> list[Instruction]:
        """The original load under a predicate, to follow the shuffle."""
        if delta not in stretch.falls_back:
            stretch.falls_back[delta] = self._lacks_neighbour(delta, load.loops, stretch)
        instruction, address = load.instruction, load.access.operand
        target, _, *hints = instruction.operands
        # The shuffle overwrites the destination, which may be where the address was.
        inputs = [address.base, *hints]
        for position, operand in enumerate(inputs):
            if isinstance(operand, Register) and operand.name in instruction.writes:
                bits = self._bits(operand)
                inputs[position] = copy = self._new(f"input{bits}_", f"b{bits}")
                self._emit(f"mov.b{bits}", copy, operand)
                if position == 0:
                    address = replace(address, base=copy)
        operands = (target, address, *filter(None, inputs[1:]))
        return [replace(instruction, operands=operands, guard=stretch.falls_back[delta])]

    def _lacks_neighbour(self, delta: int, loops: tuple[int, ...], stretch: _Stretch) -> Register:
        mask = self._mask(stretch)
        stretch.position = lane, x, width = stretch.position or (
            self._compute("lane", "mov.u32", Special("%laneid")),
            self._compute("x", "mov.u32", Special("%tid.x")),
            self._compute("width", "mov.u32", Special("%ntid.x")),
        )
        # Unsigned, so a negative position is out of range too.
        column = self._compute("column", "add.s32", x, delta)
        lacks = self._compute("alone", "setp.ge.u32", column, width)
        # A shift by more than 31 leaves zero: a lane beyond the warp counts as inactive.
        bit = self._compute("bit", "add.s32", lane, delta)
        self._emit("shr.u32", bit, mask, bit)
        self._emit("and.b32", bit, bit, 1)
        self._emit("setp.eq.or.u32", lacks, bit, 0, lacks)
        # Lanes that are active together need not have gone round a loop equally often.
        for header in loops:
            theirs = self._fetch(self._new("word"), self._trips[header], delta, stretch)
            self._emit("setp.ne.or.u32", lacks, theirs, self._trips[header], lacks)
        return lacks


def _destinations(load: Load) -> list[Register]:
    return [leaf for leaf in leaves(load.instruction.operands[0]) if isinstance(leaf, Register)]
