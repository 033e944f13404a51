"""For each load, an earlier one that has already fetched its value in a nearby lane."""

from collections import defaultdict
from dataclasses import dataclass

from gpulab.ptx.syntax import TYPE_BITS, Function, Instruction, Register, leaves
from gpulab.shuffle import lanes, semantics, terms
from gpulab.shuffle.emulation import Load
from gpulab.shuffle.solver import Solver

MAX_DISTANCE = 31
_MAX_PROOFS_PER_LOAD = 4

_SPOILERS = {
    "st": "a store",
    **dict.fromkeys(("bar", "barrier"), "a barrier"),
    **dict.fromkeys(("fence", "membar"), "a fence"),
    **dict.fromkeys(("atom", "red"), "an atomic"),
    "call": "a call",
}


@dataclass(frozen=True)
class Match:
    """Lane t needs what lane t + `delta` got from `source`, starting at one of its elements."""

    source: Load
    delta: int
    element: int


def detect(
    function: Function, loads: list[Load], max_distance: int, max_shuffles: int | None
) -> dict[Load, Match | str]:
    """For each load its match, or the reason why it stays."""
    detector = _Detector(function, max_distance)
    outcomes = {load: detector.decide(load) for load in loads}
    matches = [(load, found) for load, found in outcomes.items() if isinstance(found, Match)]
    if max_shuffles is not None:
        # The farther a shuffle reaches, the more lanes fall back, so those go first.
        for load, _ in sorted(matches, key=lambda pair: abs(pair[1].delta))[max_shuffles:]:
            outcomes[load] = f"beyond the limit of max_shuffles={max_shuffles}"
    return outcomes


class _Detector:
    def __init__(self, function: Function, max_distance: int) -> None:
        self._function, self._max_distance = function, max_distance
        self._sampler, self._solver = lanes.Sampler(), Solver()
        # What the loads that stay would fetch around the sample threads, by address.
        self._fetched: dict[tuple[int, ...], list[Match]] = defaultdict(list)

    def decide(self, load: Load) -> Match | str:
        if reason := self._why_unfit(load):
            return reason
        guesses = self._fetched.get(self._sampler.values(load.address, 0), [])
        latest_first = reversed(guesses)  # among equals: its value occupies a register least long
        outcome = self._first_proved(load, sorted(latest_first, key=lambda g: abs(g.delta)))
        if isinstance(outcome, str):  # only a load that stays is a source: shuffles never chain
            for delta in range(-MAX_DISTANCE, MAX_DISTANCE + 1):
                for element in range(load.access.count):
                    offset = element * load.access.element_bytes
                    at = self._sampler.values(load.address, delta, offset)
                    self._fetched[at].append(Match(load, delta, element))
        return outcome

    def _why_unfit(self, load: Load) -> str | None:
        """Why a load can neither become a shuffle nor feed one."""
        access = load.access
        if not access.is_plain or load.instruction.opcode != "ld":
            return f"{load.instruction.mnemonic} must go to memory"
        if access.space == "generic":
            return "a generic address may be private to its thread"
        if access.space not in ("global", "shared"):
            return f"it reads {access.space} memory"
        if load.instruction.guard:
            return "it runs under a predicate"
        if not self._register_bits(load):
            return "its destination is not a register of 16, 32 or 64 bits"
        if not lanes.may_vary(load.address):
            return "its address does not depend on threadIdx.x"
        return None

    def _register_bits(self, load: Load) -> int | None:
        targets = list(leaves(load.instruction.operands[0]))
        names = {target.name for target in targets if isinstance(target, Register)}
        widths = {TYPE_BITS[self._function.registers[name]] for name in names}
        is_regular = len(names) == len(targets) == load.access.count and len(widths) == 1
        return widths.pop() if is_regular and widths <= {16, 32, 64} else None

    def _first_proved(self, load: Load, guesses: list[Match]) -> Match | str:
        obstacles = [self._obstacle(load, guess) for guess in guesses]
        usable = [g for g, obstacle in zip(guesses, obstacles, strict=True) if not obstacle]
        reason = next(filter(None, obstacles), "no nearby lane has loaded this address")
        for guess in usable[:_MAX_PROOFS_PER_LOAD]:
            if verdict := self._proves(load, guess):
                return guess
            if verdict is None:
                reason = "the proof ran out of effort"
            else:
                reason = "a nearby lane may have loaded this address, but not provably"
        return reason

    def _obstacle(self, load: Load, guess: Match) -> str | None:
        source = guess.source
        elements_left = source.access.count - guess.element
        if self._format(source) != self._format(load) or load.access.count > elements_left:
            return "the earlier load has another type or size"
        if source.access.is_read_only and not load.access.is_read_only:
            return "the earlier load went through the read-only cache, which ignores stores"
        if source.loops != load.loops:
            return "a loop starts or ends after the earlier load"
        if source not in load.fresh:
            if source.spoiler:
                return f"{_describe(source.spoiler)} after the earlier load may change the value"
            return "the earlier load is not on every path here, or a loop lies between"
        if abs(guess.delta) > self._max_distance:
            return f"{abs(guess.delta)} lanes is beyond max_distance={self._max_distance}"
        return None

    def _format(self, load: Load) -> tuple[object, ...]:
        """Loads of one format turn the same bytes into the same register."""
        bits, kind = self._register_bits(load), load.access.type
        extension = None if bits == TYPE_BITS[kind] else semantics.sign_of(kind)
        return load.access.space, TYPE_BITS[kind], bits, extension

    def _proves(self, load: Load, guess: Match) -> bool | None:
        there = lanes.neighbour(guess.delta, load.loops)
        offset = guess.element * load.access.element_bytes
        fetched = terms.without_overflow(there(terms.plus(guess.source.address, offset)))
        if fetched is load.address:
            return True
        # A value is taken only from a thread that exists and has come to this very load.
        holding = (*load.assumptions, _THREAD_EXISTS)
        difference = terms.subtract(fetched, load.address)
        return self._solver.proves_zero(difference, [*holding, *map(there, holding)])


_THREAD_EXISTS = terms.apply(
    "lt.u", 1, terms.make("special", 32, label="tid.x"), terms.make("special", 32, label="ntid.x")
)


def _describe(instruction: Instruction) -> str:
    return _SPOILERS.get(instruction.opcode, instruction.mnemonic)
