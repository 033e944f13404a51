"""Turns what the ops of a launch counted into totals, source lines and a trace."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab.emulator import model, state
from gpulab.emulator.instruments import Instruments
from gpulab.emulator.lowering import Linkage, Program
from gpulab.emulator.lowering.steps import Step
from gpulab.emulator.state import LANES, OFFSET_BITS, Counts, Launch, Op, Profile, TraceEvent
from gpulab.ptx.printer import render_instruction
from gpulab.ptx.syntax import Function

_PER_OP = list(Counts.fields())[2:]
_KINDS = np.array(["load", "store", "atomic"])
_SPACES = np.array(["generic", "global", "shared", "local"])

Columns = dict[str, Any]


@dataclass(frozen=True)
class Report:
    """Empty where the settings did not ask for it."""

    totals: Columns = field(default_factory=dict)
    lines: Columns = field(default_factory=dict)
    steps: Columns = field(default_factory=dict)
    accesses: Columns = field(default_factory=dict)


@dataclass(frozen=True)
class _Lines:
    """The lines of a program: of each op, and of each step with the COUNT op of its block."""

    places: list[tuple[str, int]]
    of_op: NDArray[np.intp]
    of_step: NDArray[np.intp]
    counter_of_step: NDArray[np.intp]
    weights: dict[str, NDArray[np.bool_]]


class Reporter:
    """A program with what it takes to speak about it."""

    def __init__(self, program: Program, linked: Linkage, kernel: Function) -> None:
        self.program, self.linked, self.name = program, linked, kernel.name
        self.has_overlapping_writes = False

    @cached_property
    def _place_of(self) -> dict[int, tuple[str, int]]:
        """By the id of an instruction. One with no line of the user's takes its neighbour's."""
        sources, places = self.linked.sources, {}
        for function in self.linked.module.functions.values():
            own = [sources.own_lines(item)[:1] for item in function.instructions]
            place = next((lines[0] for lines in own if lines), None)
            for instruction, lines in zip(function.instructions, own, strict=True):
                place = lines[0] if lines else place
                places[id(instruction)] = place or sources.line(instruction)
        return places

    def _place(self, step: Step) -> tuple[str, int]:
        return self._place_of.get(id(step.origin)) or self.linked.sources.line(step.origin)

    def describe(self, step: Step) -> str:
        """An instruction that the compiler made of several lines has none of its own."""
        sources = self.linked.sources
        file, line = self._place(step)
        if (file, line) == sources.line(step.origin):
            return sources.describe(step.origin)
        return f"{PurePath(file).name}:{line} (or near it)"

    @cached_property
    def _lines(self) -> _Lines:
        program = self.program
        counters = [index for index, steps in program.blocks.items() for _ in steps]
        steps = [step for steps in program.blocks.values() for step in steps]
        places = sorted({self._place(step) for step in steps})
        numbers = {place: number for number, place in enumerate(places)}
        return _Lines(
            places,
            np.array([numbers[self._place(step)] for step in program.steps]),
            np.array([numbers[self._place(step)] for step in steps]),
            np.array(counters),
            {
                "warp_instructions": np.array([step.is_counted for step in steps]),
                "shuffles": np.array([step.opcode == "shfl" for step in steps]),
                "barriers": np.array([step.is_barrier for step in steps]),
            },
        )

    def report(self, launch: Launch, instruments: Instruments) -> Report:
        totals, lines = self._counters(launch, instruments) if launch.count_access else ({}, {})
        steps, accesses = self._trace(instruments) if launch.record_event else ({}, {})
        return Report(totals, lines, steps, accesses)

    def _counters(self, launch: Launch, instruments: Instruments) -> tuple[Columns, Columns]:
        lines, counts = self._lines, instruments.counts

        def by_line(numbers: NDArray[np.intp], values: NDArray[Any]) -> NDArray[np.int64]:
            return np.bincount(numbers, values, len(lines.places)).astype(np.int64)

        executions, lanes = counts[lines.counter_of_step, :2].T
        table = {name: by_line(lines.of_step, executions * w) for name, w in lines.weights.items()}
        is_counted = lines.weights["warp_instructions"]
        table["thread_instructions"] = by_line(lines.of_step, lanes * is_counted)
        table |= {name: by_line(lines.of_op, counts[:, Counts.column(name)]) for name in _PER_OP}

        totals: Columns = {name: int(column.sum()) for name, column in table.items()}
        totals["model_cycles"] = model.cycles(_work(launch, instruments.profile, totals))
        ran = np.flatnonzero(table["warp_instructions"])
        rows: Columns = {name: column[ran].tolist() for name, column in table.items()}
        rows["file"], rows["line"] = ([lines.places[i][part] for i in ran] for part in (0, 1))
        for cache in ("l1", "l2"):
            hits, lookups = f"{cache}_hits", f"{cache}_lookups"
            totals[f"{cache}_hit_rate"] = _rate(totals.pop(hits), totals.pop(lookups))
            rows[f"{cache}_hit_rate"] = list(map(_rate, rows.pop(hits), rows[lookups]))
        return totals, rows

    def _trace(self, instruments: Instruments) -> tuple[Columns, Columns]:
        program, events = self.program, instruments.events[: instruments.profile.event_count]
        steps: list[tuple[Step, int]] = []
        latest: dict[int, int] = {}  # the step at which each instruction last ran
        accessing, access_steps = [], []
        for number, (index, lanes) in enumerate(events[:, :2].tolist()):
            for step in program.blocks.get(index, ()):
                if step.is_counted:
                    latest[id(step.origin)] = len(steps)
                    steps.append((step, lanes))
            if index not in program.blocks:
                accessing.append(number)
                access_steps.append(latest[id(program.steps[index].origin)])
        distinct = {id(step): step for step, _ in steps}
        texts = {key: render_instruction(step.origin) for key, step in distinct.items()}
        return {
            "file": [self._place(step)[0] for step, _ in steps],
            "line": [self._place(step)[1] for step, _ in steps],
            "instruction": [texts[id(step)] for step, _ in steps],
            "active": [lanes for _, lanes in steps],
        }, self._accesses(events[accessing], np.array(access_steps, np.int64))

    def _accesses(self, events: NDArray[np.int64], steps: NDArray[np.int64]) -> Columns:
        event, lane = np.nonzero(events[:, [TraceEvent.column("lanes")]] >> np.arange(LANES) & 1)
        ops = self.program.ops[events[:, TraceEvent.column("op_index")]]
        space, kind, size = (ops[event, Op.column(name)] for name in ("space", "variant", "size"))
        address = events[event, TraceEvent.column("addresses") + lane]
        is_generic = space == state.GENERIC
        space[is_generic] = state.GLOBAL
        for window, owner in (state.SHARED_WINDOW, state.SHARED), (state.LOCAL_WINDOW, state.LOCAL):
            inside = is_generic & (address >> OFFSET_BITS == window >> OFFSET_BITS)
            space[inside] = owner
            address[inside] -= window
        return {
            "step": steps[event],
            "lane": lane,
            "space": _SPACES[space],
            "kind": _KINDS[kind],
            "address": address,
            "bytes": size,
        }


def _rate(hits: int, lookups: int) -> float | None:
    return hits / lookups if lookups else None


def _work(launch: Launch, profile: Profile, totals: Columns) -> model.Work:
    return model.Work(
        multiprocessors=launch.multiprocessor_count,
        resident_blocks=launch.resident_blocks,
        instructions=totals["warp_instructions"],
        block_instructions=profile.block_instructions_max,
        l1_cycles=profile.l1_cycles,
        block_l1_cycles=profile.block_l1_cycles_max,
        latency=profile.block_latency_sum,
        block_latency=profile.block_latency_max,
        l2_sectors=totals["l2_lookups"],
        dram_bytes=totals["dram_bytes"],
        atomics_on_one_address=int(profile.contention.view(state.CONTENTION_SLOTS).max()),
    )
