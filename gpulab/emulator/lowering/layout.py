"""The order of a function's blocks, which decides where divergent lanes meet again."""

from dataclasses import dataclass
from typing import cast

from gpulab.emulator.lowering.steps import Step
from gpulab.ptx.flow import FlowGraph
from gpulab.ptx.syntax import Function


@dataclass
class Block:
    """`targets` and `following` are keys of `Layout.blocks`."""

    steps: list[Step]
    targets: list[int]
    following: int | None
    live_out: set[str]


class Layout:
    def __init__(self, function: Function) -> None:
        self.graph = graph = FlowGraph(function)
        live_out = graph.live_out()
        self.order = list(graph.convergent_order)
        self.blocks = {
            index: Block(cast(list[Step], b.instructions), b.targets, b.following, live_out[index])
            for index, b in enumerate(graph.blocks)
            if index in live_out
        }
        self._add_latches()

    def _add_latches(self) -> None:
        """Lanes that go round a loop early wait at its end for the rest of their trip."""
        ends_a_loop: set[int] = set()
        latches: dict[int, int] = {}
        position = {index: place for place, index in enumerate(self.order)}
        added: dict[int, list[int]] = {}
        for header, body in reversed(self.graph.loops.items()):
            last = max(body, key=position.__getitem__)
            sources = [index for index in self.graph.predecessors[header] if index in body]
            if sources != [last] or last in ends_a_loop:
                latch = latches[header] = len(self.graph.blocks) + len(latches)
                self.blocks[latch] = Block([], [], header, set())
                added.setdefault(last, []).append(latch)
                for block in (self.blocks[index] for index in sources):
                    block.targets = [latch if to == header else to for to in block.targets]
                    block.following = latch if block.following == header else block.following
            ends_a_loop.add(last)
        self.order = [index for first in self.order for index in (first, *added.get(first, ()))]

    def runs_into(self, index: int, following: int | None) -> bool:
        """Whether a block can fall into the next with no look for lanes that wait there."""
        return self.blocks[index].following == following and (
            following is not None and self.graph.predecessors.get(following) == [index]
        )

    def is_unavoidable(self, index: int) -> bool:
        """Whether a thread that exits without this block's meeting has run what comes after it.

        Leaving early is common and harmless. So is leaving a loop, which hardware lets pass.
        """
        graph = self.graph
        later = graph.reachable(graph.blocks[index].successors)
        if index in later:
            loops = [(header, body) for header, body in graph.loops.items() if index in body]
            if not loops or not self._can_go_round_without(index, *loops[-1]):
                return False
            later -= loops[0][1]
        protected = [
            other
            for other in later
            if any(step.opcode not in ("bra", "exit") for step in self.blocks[other].steps)
        ]
        return not any(
            step.opcode == "exit"
            for other in graph.reachable([0], avoiding=[index, *protected])
            for step in self.blocks[other].steps
        )

    def _can_go_round_without(self, index: int, header: int, body: set[int]) -> bool:
        outside = self.blocks.keys() - body
        within = self.graph.reachable([header], avoiding=[index, *outside])
        return not within.isdisjoint(self.graph.predecessors[header])
