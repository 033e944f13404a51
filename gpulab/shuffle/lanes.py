"""The same term in another lane: symbolically for a proof, and in numbers for a guess."""

import functools
import math
from collections.abc import Callable

from gpulab.shuffle import terms
from gpulab.shuffle.terms import Term

_ALONG_THE_WARP = ("tid.x", "laneid")

# Two threads well inside a launch, where no boundary condition is likely to apply.
_SAMPLES = (
    {"tid": 40, "laneid": 8, "ntid": 96, "ctaid": 1, "nctaid": 4},
    {"tid": 47, "laneid": 15, "ntid": 128, "ctaid": 2, "nctaid": 3},
)


def neighbour(delta: int, loops: tuple[int, ...]) -> Callable[[Term], Term]:
    """Rewrites a term for the thread `delta` lanes up, in the same row and trip of these loops.

    The generated code checks row and trip as it runs. Any other loop is over, and may have ended
    at another trip in each lane.
    """

    def shift(leaf: Term) -> Term:
        if leaf.op == "special" and leaf.label in _ALONG_THE_WARP:
            return terms.plus(leaf, delta)
        if delta and (leaf.op == "unknown" or (leaf.op == "trip" and leaf.label not in loops)):
            return terms.make("neighbour", leaf.width, label=(leaf.op, leaf.label))
        return leaf

    return terms.substitution(shift)


def may_vary(term: Term) -> bool:
    """Whether the threads of a row can differ in it."""
    return any(
        leaf.op == "unknown" or (leaf.op == "special" and leaf.label in _ALONG_THE_WARP)
        for leaf in terms.subterms(term)
    )


class Sampler:
    """Works terms out for made-up threads. Equal numbers suggest a proof and never replace one."""

    def __init__(self) -> None:
        self._value = functools.cache(self._compute)

    def values(self, term: Term, delta: int, offset: int = 0) -> tuple[int, ...]:
        """`term + offset`, `delta` lanes up from each sample thread."""
        return tuple(self._value(term, sample, delta) + offset for sample in range(len(_SAMPLES)))

    def _compute(self, term: Term, sample: int, delta: int) -> int:
        args = [self._value(arg, sample, delta) for arg in term.args]
        match term.op:
            case "constant":
                value = term.label
            case "sum":
                value = sum(a * b for a, b in zip(args, term.label, strict=True))
            case "product":
                value = math.prod(args)
            case "special":
                value = _SAMPLES[sample][term.label.partition(".")[0]]
                value += delta * (term.label in _ALONG_THE_WARP)
            case "trip":
                value = 1 + sample
            case "symbol" | "load" | "unknown":
                lane = delta if term.op == "unknown" else 0
                seed = term.digest if term.op != "load" else 0
                # Large enough for a size to hold the sample threads. The shift keeps -1 out,
                # whose hash is that of -2.
                value = 1024 + hash((seed, sample, lane + 32, *args)) % (1 << 24)
            case op:
                value = terms.OPERATIONS[op](term.args[0].width, *args)
        return int(value) % (1 << term.width)
