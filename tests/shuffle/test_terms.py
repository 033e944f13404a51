"""The normal form, the sampler and the translation for Z3, against plain integer arithmetic."""

import random

import pytest
import z3

from gpulab.shuffle import lanes, solver, terms

WIDTHS = (16, 32, 64)


def signed(value, width):
    return value - 2**width if value >= 2 ** (width - 1) else value


BINARY = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
}
SHIFTS = {
    "shl": lambda w, a, n: a * 2**n,
    "shr.u": lambda w, a, n: a // 2**n,
    "shr.s": lambda w, a, n: signed(a, w) // 2**n,
}
COMPARISONS = {
    "eq": lambda w, a, b: a == b,
    "lt.u": lambda w, a, b: a < b,
    "lt.s": lambda w, a, b: signed(a, w) < signed(b, w),
}


def expression(rng, width, depth, values):
    """A random term and its value. The values of its symbols go into `values`."""
    term, value = _expression(rng, width, depth, values)
    return term, value % 2**width


def _expression(rng, width, depth, values):
    def operand(bits=width):
        return expression(rng, bits, depth - 1, values)

    if depth == 0 or rng.random() < 0.15:
        number = rng.choice([0, 1, 3, 4, -1, -4, -8, 2**32 - 1, 2**31, rng.getrandbits(64)])
        if rng.random() < 0.45:
            return terms.constant(number, width), number
        symbol = terms.make("symbol", width, label=(rng.choice("ab"), 0))
        return symbol, values.setdefault(symbol, rng.choice([number, rng.getrandbits(64)]))
    op = rng.choice([*BINARY, *SHIFTS, *COMPARISONS, "resize", "resize", "shl"])
    if op == "resize":
        sign, (a, x) = rng.choice("su"), operand(bits := rng.choice(WIDTHS))
        return terms.resize(a, width, sign), signed(x, bits) if sign == "s" else x
    a, x = operand()
    if op in SHIFTS:
        bits = rng.choice([1, 2, 3, 30, 32, 32, 70])
        return terms.apply(op, width, a, terms.constant(bits, 32)), SHIFTS[op](width, x, bits)
    b, y = operand()
    if op in COMPARISONS:
        chosen = terms.apply("select", width, terms.negate(terms.apply(op, 1, a, b)), a, b)
        return chosen, y if COMPARISONS[op](width, x, y) else x
    build = {"add": terms.add, "sub": terms.subtract}.get(op)
    return build(a, b) if build else terms.apply(op, width, a, b), BINARY[op](width, x, y)


def worked_out(term, values):
    fill = terms.substitution(
        lambda leaf: terms.constant(values[leaf], leaf.width) if leaf in values else leaf
    )
    return fill(term).label


def test_the_normal_form_keeps_the_value():
    rng = random.Random(0)
    for _ in range(2000):
        values = {}
        term, value = expression(rng, rng.choice(WIDTHS), 4, values)
        assert worked_out(term, values) == value


def test_assuming_no_overflow_keeps_the_lower_32_bits_exact():
    rng = random.Random(1)
    for _ in range(500):
        values = {}
        term, value = expression(rng, 64, 4, values)
        assert (worked_out(terms.without_overflow(term), values) - value) % 2**32 == 0


def test_z3_is_told_nothing_that_the_true_value_contradicts():
    rng, query = random.Random(2), solver._Query(z3)
    for _ in range(150):
        values = {}
        term, value = expression(rng, rng.choice(WIDTHS), 3, values)
        check = z3.Solver(ctx=query.context)
        check.add(*(query.translate(symbol) == number for symbol, number in values.items()))
        assert check.check(query.translate(term) == value) == z3.sat
        if not any(part.op == "product" and part.args for part in terms.subterms(term)):
            assert check.check(query.translate(term) != value) == z3.unsat


N = terms.make("symbol", 64, label=("n", 0))
TID = terms.make("special", 32, label="tid.x")


@pytest.mark.parametrize(
    ("op", "constant", "factor", "offset"),
    [("xor", -4, -4, -4), ("or", 3, 4, 3), ("and", -2, 4, 0)],
)
def test_bit_tricks_of_compilers_become_polynomials(op, constant, factor, offset):
    trick = terms.apply(op, 64, terms.scale(N, 4), terms.constant(constant, 64))
    assert trick is terms.plus(terms.scale(N, factor), offset)


def test_two_shifts_become_a_widened_index():
    high = terms.apply("shl", 64, terms.plus(N, 1), terms.constant(32, 32))
    address = terms.apply("shr.s", 64, high, terms.constant(30, 32))
    assert terms.without_overflow(address) is terms.plus(terms.scale(N, 4), 4)


def test_a_narrow_index_is_allowed_to_wrap():
    def address(index):
        return terms.without_overflow(terms.resize(terms.resize(index, 8), 64))

    assert address(terms.plus(TID, 1)) is not terms.plus(address(TID), 1)


def test_only_the_loops_around_a_load_are_in_step():
    trip = terms.make("trip", 32, label=5)
    assert lanes.neighbour(2, (5,))(terms.add(trip, TID)) is terms.plus(terms.add(trip, TID), 2)
    assert lanes.neighbour(2, ())(trip) is not trip


def test_repeated_squaring_stays_small():
    term = terms.plus(TID, 1)
    for _ in range(40):
        term = terms.multiply(term, terms.plus(term, 1))
    assert len(terms.subterms(term)) < 200
