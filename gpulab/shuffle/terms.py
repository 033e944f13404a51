"""Symbolic bit vectors in a normal form: polynomials over terms that have no simpler spelling.

Every rule here is exact modulo 2**width, except for addresses (`without_overflow`).
Equal terms are one object, so `is` compares them and shared subterms cost nothing.
"""

import functools
import weakref
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

_MAX_SUMMANDS = 256  # a larger product is not multiplied out
_MAX_DEGREE = 8


@dataclass(frozen=True, eq=False)
class Term:
    """`op` is "constant", "sum", "product", a key of `OPERATIONS`, "load", or one of the leaves:

    - "symbol": one value for the whole launch, such as a parameter;
    - "special": `%tid.x` and its kin;
    - "trip": how often a loop has gone round;
    - "unknown": any value, and another in each lane.
    """

    op: str
    width: int
    args: tuple["Term", ...]
    label: Any  # a constant's value, a sum's coefficients, a leaf's name or number
    digest: int  # orders terms, the same way in every run
    depth: int
    newest: int  # the highest number of an unknown inside


Polynomial = dict[tuple[Term, ...], int]  # coefficients by their factors

_interned: weakref.WeakValueDictionary[object, Term] = weakref.WeakValueDictionary()


def make(op: str, width: int, args: tuple[Term, ...] = (), label: Any = None) -> Term:
    key = (op, width, args, label)
    if (term := _interned.get(key)) is None:
        digest = hash((zlib.crc32(f"{op}{width}{label}".encode()), *(a.digest for a in args)))
        depth = 1 + max((arg.depth for arg in args), default=0)
        newest = label if op == "unknown" else max((arg.newest for arg in args), default=0)
        _interned[key] = term = Term(op, width, args, label, digest, depth, newest)
    return term


def constant(value: int, width: int) -> Term:
    return make("constant", width, label=value % (1 << width))


TRUE, FALSE = constant(1, 1), constant(0, 1)


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def summands(term: Term) -> Polynomial:
    if term.op == "sum":
        return dict(zip(map(_factors, term.args), term.label, strict=True))
    if term.op == "constant":
        return {(): term.label} if term.label else {}
    return {_factors(term): 1}


def _factors(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "product" else (term,)


def polynomial(parts: Iterable[tuple[tuple[Term, ...], int]], width: int) -> Term:
    totals: Counter[tuple[Term, ...]] = Counter()
    for factors, coefficient in parts:
        totals[tuple(sorted(factors, key=_digest))] += coefficient
    products = {
        factors[0] if len(factors) == 1 else make("product", width, factors): coefficient
        for factors, total in totals.items()
        if (coefficient := total % (1 << width))
    }
    order = tuple(sorted(products, key=_digest))
    if not any(map(_factors, order)):
        return constant(sum(products.values()), width)
    if list(products.values()) == [1]:
        return order[0]
    return make("sum", width, order, tuple(products[product] for product in order))


def _digest(term: Term) -> int:
    return term.digest


def add(*terms: Term) -> Term:
    return polynomial((part for term in terms for part in summands(term).items()), terms[0].width)


def plus(term: Term, number: int) -> Term:
    return add(term, constant(number, term.width))


def scale(term: Term, factor: int) -> Term:
    return polynomial(((f, c * factor) for f, c in summands(term).items()), term.width)


def subtract(a: Term, b: Term) -> Term:
    return add(a, scale(b, -1))


@functools.lru_cache(maxsize=4096)
def multiply(a: Term, b: Term) -> Term:
    left, right = summands(a), summands(b)
    degree = max(map(len, left), default=0) + max(map(len, right), default=0)
    if len(left) * len(right) > _MAX_SUMMANDS or degree > _MAX_DEGREE:
        return make("mul", a.width, (a, b))
    return polynomial(((f + g, c * d) for f, c in left.items() for g, d in right.items()), a.width)


def negate(predicate: Term) -> Term:
    return plus(predicate, 1)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else -1


# Each takes the width of its first operand, then its operands as unsigned numbers.
OPERATIONS: dict[str, Callable[..., int]] = {
    "mul": lambda w, a, b: a * b,
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << min(b, w),
    "shr.u": lambda w, a, b: a >> min(b, w),
    "shr.s": lambda w, a, b: signed(a, w) >> min(b, w),
    "mulhi.u": lambda w, a, b: a * b >> w,
    "mulhi.s": lambda w, a, b: signed(a, w) * signed(b, w) >> w,
    "div.u": lambda w, a, b: _quotient(a, b),
    "div.s": lambda w, a, b: _quotient(signed(a, w), signed(b, w)),
    "rem.u": lambda w, a, b: a - b * _quotient(a, b),
    "rem.s": lambda w, a, b: a - b * _quotient(signed(a, w), signed(b, w)),
    "eq": lambda w, a, b: a == b,
    "lt.u": lambda w, a, b: a < b,
    "lt.s": lambda w, a, b: signed(a, w) < signed(b, w),
    "select": lambda w, condition, a, b: a if condition else b,
    "extend.u": lambda w, a: a,
    "extend.s": lambda w, a: signed(a, w),
    "truncate": lambda w, a: a,
}


def apply(op: str, width: int, *args: Term) -> Term:
    """The normal form of one of the `OPERATIONS`, with a result of this width."""
    # What a division by zero gives is the machine's choice, so no division is worked out.
    if all(arg.op == "constant" for arg in args) and not op.startswith(("div", "rem")):
        return constant(OPERATIONS[op](args[0].width, *(arg.label for arg in args)), width)
    if op in ("and", "or", "xor", "eq"):
        args = tuple(sorted(args, key=lambda arg: (arg.op == "constant", arg.digest)))
    return _simplify(op, width, *args) or make(op, width, args)


def _simplify(op: str, width: int, a: Term, *others: Term) -> Term | None:
    match op, others:
        case "mul", [b]:
            return multiply(a, b)
        case "select", [b, c] if a.op == "constant" or b is c:
            return c if a is FALSE else b
        case "truncate", []:
            return _truncate(a, width)
        case "and" | "or", [b] if width == 1 and a is negate(b):
            return FALSE if op == "and" else TRUE
        case "and" | "or" | "xor", [Term(op="constant", label=mask)]:
            return _mask(op, a, mask)
        case "shl", [Term(op="constant", label=bits)]:
            return scale(a, 1 << min(bits, width))
        case "shr.s", [Term(op="constant", label=bits)] if bits <= 32 <= _zeros(a) and width == 64:
            # `x << 32 >> 30` is how compilers like to write 4 * (long)(int)x.
            upper = polynomial(((f, c >> 32) for f, c in summands(a).items()), 64)
            return scale(resize(resize(upper, 32), 64, "s"), 1 << (32 - bits))
    return None


def _zeros(term: Term) -> int:
    """How many of the lowest bits are sure to be zero."""
    return min(((c & -c).bit_length() - 1 for c in summands(term).values()), default=term.width)


def _mask(op: str, term: Term, mask: int) -> Term | None:
    """Compilers write 2x + 1 as `2x | 1`, and -4x - 4 as `4x ^ -4`."""
    if op == "and" and term.width == 64 and mask == 0xFFFFFFFF:
        return resize(resize(term, 32), 64)
    upper = signed(mask, term.width) >> _zeros(term)
    if upper == 0:
        return constant(0, term.width) if op == "and" else plus(term, mask)
    if upper == -1:
        flipped = plus(scale(term, -1), mask)
        return {"and": term, "or": constant(mask, term.width), "xor": flipped}[op]
    return None


def _truncate(term: Term, width: int) -> Term | None:
    if term.op in ("sum", "product"):
        return _map_factors(term, width, lambda factor: resize(factor, width))
    if term.op in ("extend.s", "extend.u", "truncate"):
        return resize(term.args[0], width, term.op[-1])
    return None


def _map_factors(term: Term, width: int, change: Callable[[Term], Term]) -> Term:
    products = [constant(0, width)]
    for factors, coefficient in summands(term).items():
        product = constant(signed(coefficient, term.width), width)
        for factor in factors:
            product = multiply(product, change(factor))
        products.append(product)
    return add(*products)


def resize(term: Term, width: int, sign: str = "u") -> Term:
    """Cut off upper bits, or add them: copies of the top bit if `sign` is "s", else zeros."""
    if width == term.width:
        return term
    if width < term.width:
        return apply("truncate", width, term)
    return apply("extend.s" if sign == "s" else "extend.u", width, term)


def load(space: str, width: int, address: Term, contents: Term) -> Term:
    """An uninterpreted function: equal addresses in equal memory give equal values."""
    return make("load", width, (without_overflow(address), contents), space)


def substitution(change_leaf: Callable[[Term], Term]) -> Callable[[Term], Term]:
    """A function that rewrites the leaves of a term and restores the normal form."""
    done: dict[Term, Term] = {}

    def rewrite(term: Term) -> Term:
        if term not in done:
            if not term.args:
                done[term] = change_leaf(term)
            elif all(rewrite(arg) is arg for arg in term.args):
                done[term] = term
            elif term.op in ("sum", "product"):
                done[term] = _map_factors(term, term.width, rewrite)
            elif term.op == "load":
                done[term] = load(term.label, term.width, *map(rewrite, term.args))
            else:
                done[term] = apply(term.op, term.width, *map(rewrite, term.args))
        return done[term]

    return rewrite


def subterms(*roots: Term) -> list[Term]:
    found = dict.fromkeys(roots)
    pending = list(roots)
    while pending:
        for arg in pending.pop().args:
            if arg not in found:
                found[arg] = None
                pending.append(arg)
    return list(found)


@functools.lru_cache(maxsize=4096)
def without_overflow(address: Term) -> Term:
    """An address as it is if its 32-bit index does not overflow: (long)(i + 1) = (long)i + 1.

    This is the analysis's one assumption. It touches only the outermost polynomial, so hashes and
    8- or 16-bit counters inside may wrap as they like, and the lower 32 bits stay exact.
    """

    def widen(factor: Term) -> Term:
        if factor.op in ("extend.s", "extend.u") and factor.args[0].width == 32:
            return without_overflow(factor.args[0])
        if factor.op == "truncate":
            return resize(factor.args[0], 64)
        return resize(factor, 64, "s")

    return _map_factors(address, 64, widen)
