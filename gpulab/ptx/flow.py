"""The control-flow graph of a function: basic blocks, dominators, loops and liveness."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gpulab.errors import CompileError
from gpulab.ptx.syntax import Function, Instruction, Label, Symbol

_TERMINATORS = ("bra", "brx", "ret", "exit", "trap")


@dataclass
class Block:
    """Instructions that run in a row. Blocks refer to each other by their index.

    `targets` are where the last instruction can jump; `following` is where control falls through,
    if it can.
    """

    instructions: list[Instruction] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    following: int | None = None

    @property
    def successors(self) -> list[int]:
        return self.targets + ([] if self.following is None else [self.following])


class FlowGraph:
    """Blocks stand in the order of the text; block 0 is the entry, and nothing jumps to it."""

    def __init__(self, function: Function) -> None:
        self.blocks = [Block()]
        labels: dict[str, int] = {}
        for statement in function.body or ():
            if isinstance(statement, Label):
                if self.blocks[-1].instructions or len(self.blocks) == 1:
                    self.blocks.append(Block())
                labels[statement.name] = len(self.blocks) - 1
            elif isinstance(statement, Instruction):
                self.blocks[-1].instructions.append(statement)
                if statement.opcode in _TERMINATORS:
                    self.blocks.append(Block())
        for index, block in enumerate(self.blocks[:-1]):
            last = block.instructions[-1] if block.instructions else None
            if last and last.opcode in ("bra", "brx"):
                block.targets = _targets(last, function, labels)
            if not last or last.guard or last.opcode not in _TERMINATORS:
                block.following = index + 1

    @cached_property
    def reverse_postorder(self) -> list[int]:
        """The reachable blocks, each before its successors unless the edge closes a cycle."""
        order, seen = [], {0}
        path = [(0, iter(self.blocks[0].successors))]
        while path:
            step = next((index for index in path[-1][1] if index not in seen), None)
            if step is None:
                order.append(path.pop()[0])
            else:
                seen.add(step)
                path.append((step, iter(self.blocks[step].successors)))
        return order[::-1]

    @cached_property
    def _rank(self) -> dict[int, int]:
        return {index: rank for rank, index in enumerate(self.reverse_postorder)}

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        result: dict[int, list[int]] = {index: [] for index in self.reverse_postorder}
        for index in self.reverse_postorder:
            for successor in self.blocks[index].successors:
                result[successor].append(index)
        return result

    @cached_property
    def immediate_dominators(self) -> dict[int, int]:
        """By the iteration of Cooper, Harvey and Kennedy. The entry maps to itself."""
        parent = {0: 0}
        changed = True
        while changed:
            changed = False
            for index in self.reverse_postorder[1:]:
                common, *others = (p for p in self.predecessors[index] if p in parent)
                for other in others:
                    while common != other:
                        if self._rank[common] > self._rank[other]:
                            common = parent[common]
                        else:
                            other = parent[other]
                changed |= parent.get(index) != common
                parent[index] = common
        return parent

    def dominates(self, a: int, b: int) -> bool:
        """Whether every path to the reachable block `b` passes through `a`."""
        while self._rank[b] > self._rank[a]:
            b = self.immediate_dominators[b]
        return a == b

    @cached_property
    def loops(self) -> dict[int, set[int]]:
        """The blocks of each natural loop by its header, outer loops first."""
        loops = {}
        for header in self.reverse_postorder:
            pending = [p for p in self.predecessors[header] if self.dominates(header, p)]
            if pending:
                loops[header] = body = {header}
                while pending:
                    if (index := pending.pop()) not in body:
                        body.add(index)
                        pending += self.predecessors[index]
        return loops

    @cached_property
    def convergent_order(self) -> list[int]:
        """The reachable blocks with each join after its branches, each loop before its exits."""
        position: dict[int, list[int]] = {index: [] for index in self.reverse_postorder}
        for header, body in self.loops.items():
            for index in body:
                position[index].append(self._rank[header])
        return sorted(position, key=lambda index: [*position[index], self._rank[index]])

    def reachable(self, starts: Iterable[int], avoiding: Iterable[int] = ()) -> set[int]:
        found, avoided, pending = set(), set(avoiding), list(starts)
        while pending:
            if (index := pending.pop()) not in found and index not in avoided:
                found.add(index)
                pending += self.blocks[index].successors
        return found

    def live_out(self, at_return: Iterable[str] = ()) -> dict[int, set[str]]:
        """For each reachable block, the registers whose values may be read after it."""
        live_in: dict[int, set[str]] = {}
        killed: dict[int, set[str]] = {}
        for index in self.reverse_postorder:
            instructions = self.blocks[index].instructions
            live_in[index] = set()
            for instruction in reversed(instructions):
                step_back(live_in[index], instruction)
            killed[index] = {
                name for item in instructions if not item.guard for name in item.writes
            }
        live_out = {index: set(at_return) for index in self.reverse_postorder}
        pending = dict.fromkeys(self.reverse_postorder)
        while pending:
            index, _ = pending.popitem()
            live_in[index] |= live_out[index] - killed[index]
            for predecessor in self.predecessors[index]:
                if not live_in[index] <= live_out[predecessor]:
                    live_out[predecessor] |= live_in[index]
                    pending[predecessor] = None
        return live_out


def step_back(live: set[str], instruction: Instruction) -> None:
    """Turn the registers live after an instruction into those live before it."""
    if instruction.guard is None:
        live.difference_update(instruction.writes)
    live.update(instruction.reads)


def _targets(jump: Instruction, function: Function, labels: dict[str, int]) -> list[int]:
    target = jump.operands[-1] if jump.operands else None
    name = target.name if isinstance(target, Symbol) else ""
    names = function.targets.get(name, ("",)) if jump.opcode == "brx" else (name,)
    if not all(name in labels for name in names):
        raise CompileError(
            f"PTX line {jump.line}: {jump.mnemonic} needs a label of {function.name}"
        )
    return [labels[name] for name in names]
