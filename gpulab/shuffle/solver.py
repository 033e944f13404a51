"""Proofs with Z3, for equalities that the normal form does not show."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from gpulab.shuffle import terms
from gpulab.shuffle.terms import Term

# In Z3's own steps and not in seconds, so that a busy machine gives the same answer.
EFFORT_PER_QUERY = 2_000_000
EFFORT_PER_FUNCTION = 10 * EFFORT_PER_QUERY

_MAX_BLOCK = 1024


class Solver:
    """Serves one function. Z3 is loaded at the first query, and most kernels make none."""

    def __init__(self) -> None:
        self._spent = 0

    def proves_zero(self, difference: Term, assumptions: Sequence[Term]) -> bool | None:
        """Whether two addresses must be equal, given their difference. None: Z3 gave up."""
        if self._spent >= EFFORT_PER_FUNCTION:
            return None
        import z3

        query = _Query(z3)
        goal = query.translate(_as_index(difference))
        solver = z3.SolverFor("QF_UFBV", ctx=query.context)
        solver.set(rlimit=EFFORT_PER_QUERY)
        solver.add(goal != 0, *(query.translate(assumption) == 1 for assumption in assumptions))
        solver.add(*query.facts)
        verdict = solver.check()
        # The floor stands for the cost of setting a query up, so that easy ones are bounded too.
        steps = solver.statistics().get_key_value("rlimit count")
        self._spent += max(steps, EFFORT_PER_QUERY // 40)
        return None if verdict == z3.unknown else bool(verdict == z3.unsat)


def _as_index(difference: Term) -> Term:
    """If only 32-bit indices differ, their difference: without overflow, it too fits 32 bits."""
    parts = {factors: terms.signed(c, 64) for factors, c in terms.summands(difference).items()}
    element = math.gcd(*parts.values())
    if all(
        abs(coefficient) < element << 31 and all(f.op.startswith("extend") for f in factors)
        for factors, coefficient in parts.items()
    ):
        return terms.resize(terms.polynomial(((f, c // element) for f, c in parts.items()), 64), 32)
    return difference


class _Query:
    """Terms as Z3's bit vectors, and the facts that go with them.

    Products and divisions would cost more than all the rest, so Z3 sees them as arbitrary
    functions. That can lose a proof but never yields a false one.
    """

    def __init__(self, z3: Any) -> None:
        self._z3 = z3
        self.context = z3.Context()
        self.facts: list[Any] = []
        self.translate = functools.cache(self._translate)

    def _translate(self, term: Term) -> Any:
        z3, args = self._z3, [self.translate(arg) for arg in term.args]
        match term.op, args:
            case "constant", []:
                return self._number(term.label, term.width)
            case "product", []:
                return self._number(1, term.width)
            case "sum", _:
                return sum(c * arg for c, arg in zip(term.label, args, strict=True))
            case "and", [a, b]:
                return a & b
            case "or", [a, b]:
                return a | b
            case "xor", [a, b]:
                return a ^ b
            case "shl" | "shr.u" | "shr.s", [a, b]:
                bits = z3.If(z3.ULT(b, term.width), b, self._number(term.width, b.size()))
                bits = z3.Extract(term.width - 1, 0, z3.ZeroExt(64, bits))
                return {"shl": a << bits, "shr.u": z3.LShR(a, bits), "shr.s": a >> bits}[term.op]
            case "eq", [a, b]:
                return self._bit(a == b)
            case "lt.u", [a, b]:
                return self._bit(z3.ULT(a, b))
            case "lt.s", [a, b]:
                self._bound_block_starts(term.args)
                return self._bit(a < b)
            case "select", [condition, a, b]:
                return z3.If(condition == 1, a, b)
            case "extend.u", [a]:
                return z3.ZeroExt(term.width - a.size(), a)
            case "extend.s", [a]:
                return z3.SignExt(term.width - a.size(), a)
            case "truncate", [a]:
                return z3.Extract(term.width - 1, 0, a)
        return self._arbitrary(term, args)

    def _arbitrary(self, term: Term, args: list[Any]) -> Any:
        z3 = self._z3
        sorts = [z3.BitVecSort(item.width, self.context) for item in (*term.args, term)]
        value = z3.Function(f"{term.op} {term.label}", *sorts)(*args)
        if term.op == "special" and term.label.startswith(("tid", "ntid")):
            self.facts.append(z3.ULE(value, _MAX_BLOCK))
        elif term.op in ("rem.u", "rem.s"):
            a, b = args
            self.facts.append(z3.Implies(z3.And(a >= 0, a < b), value == a))
        return value

    def _bound_block_starts(self, compared: Sequence[Term]) -> None:
        """`blockIdx.x * blockDim.x + threadIdx.x`, compared as an int, does not overflow."""
        for side in compared:
            for factors, coefficient in terms.summands(side).items():
                names = sorted(str(factor.label).partition(".")[0] for factor in factors)
                is_special = all(factor.op == "special" for factor in factors)
                if is_special and names == ["ctaid", "ntid"] and coefficient == 1:
                    start = self.translate(terms.polynomial([(factors, 1)], 32))
                    self.facts.append(self._z3.ULT(start, 2**31 - _MAX_BLOCK))

    def _number(self, value: int, width: int) -> Any:
        return self._z3.BitVecVal(value, width, self.context)

    def _bit(self, condition: Any) -> Any:
        return self._z3.If(condition, self._number(1, 1), self._number(0, 1))
