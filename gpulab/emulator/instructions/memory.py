"""Loads, stores and atomics.

Each lane's address is checked on the spot if it lies in an array, and by the core otherwise.
A warp that accesses one place, or a row of neighbours, needs one check for all its lanes.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpulab.emulator.handlers.form import Form, Shape
from gpulab.emulator.handlers.values import U32, U64, Value, select
from gpulab.emulator.instructions.access import FRAME, Access, describe_access
from gpulab.emulator.instructions.floating import decode, encode
from gpulab.emulator.instructions.table import BITS, FLOATS, HALVES, INTEGERS, handler
from gpulab.emulator.state import (
    ALL_LANES,
    ALLOCATION_IDS,
    CONSTANT,
    LANES,
    LOAD,
    LOCAL,
    OFFSET_BITS,
    POLL_LIMIT,
    SHARED,
    STRONG,
)
from gpulab.errors import CompileError

_STORED = f"b8 u8 s8 {BITS} {INTEGERS} {FLOATS}"
# Below this many active lanes, a loop over them is quicker than looking for a pattern.
_FEW_LANES = 6


def address_of(form: Form, operand: Shape) -> Value:
    if operand.kind != "address":
        raise CompileError("it needs an address in square brackets")
    base, offset = operand.items
    type = U32 if base.bits == 32 else U64
    return (form.read(base, type) + form.slot(offset).to(type)).to(U64)


class _Memory:
    """The memory of one access, with all that does not depend on the lane loaded beforehand."""

    def __init__(self, form: Form, access: Access, operand: Shape) -> None:
        self.form, self.access, self.operand = form, access, operand
        self.launch = form.warp.launch
        if access.space == SHARED:
            self._start, self._size = form.warp.block.shared, self.launch.shared_bytes
        elif access.space in (LOCAL, FRAME):
            self._start, self._stride = form.warp.local, self.launch.local_stride
        else:
            self._allocations = self.launch.allocations

    def _locate(self, address: Value, span: int, lane: Value) -> tuple[Value, Value]:
        """The host address, and whether `span` bytes from it are plainly in bounds."""
        if self.access.space == SHARED:
            host, offset, size = self._start + address, address, self._size
        elif self.access.space in (LOCAL, FRAME):
            host, offset = self._start + lane * self._stride + address, address
            size = self.form.warp.stack_top[lane].to(U64)
        else:
            found = self._allocations[address >> OFFSET_BITS & ALLOCATION_IDS - 1]
            host, offset = address + found.to_host, address - found.begin
            size = found.readable_bytes if self.access.kind == LOAD else found.writable_bytes
        is_aligned = (address & self.access.size - 1) == 0
        if span == self.access.size:
            return host, is_aligned & (offset < (size & -span))
        return host, is_aligned & (offset < size) & (size - offset >= span)

    @contextmanager
    def each_lane(self) -> Iterator[Value]:
        """Loop over the host addresses of the active lanes, and stop at a fault."""
        form = self.form
        with form.each_lane() as lane:
            address = address_of(form, self.operand)
            host, is_plain = self._locate(address, self.access.size, lane)

            def ask_the_core() -> Value:
                where = (form.warp.address, form.op.address, lane, address)
                resolved = form.code.call(self.launch.resolve, *where)
                with form.code.when(resolved == 0, rarely=True):
                    form.stop_at(form.op)
                return resolved

            is_checked = self.access.space == FRAME
            yield host if is_checked else form.code.unless(~is_plain, host, ask_the_core)

    @contextmanager
    def when_strided(self, stride: int) -> Iterator[Value]:
        """If the active lanes access `start + stride * lane`: the host address of `start`."""
        form, code = self.form, self.form.code
        first, last = form.active.lowest_bit().to(U64), (31 - form.active.leading_zeros()).to(U64)
        with form.in_lane(first):
            start = address_of(form, self.operand) - first * stride
        with form.in_lane(last):
            ends_fit = address_of(form, self.operand) - last * stride == start
        with code.when(ends_fit):
            base, offset = self.operand.items
            type = U32 if base.bits == 32 else U64
            steps = code.per_lane(type, lambda lane: lane * stride)
            strays = form.read(base, type) != (start - form.slot(offset)).to(type) + steps
            span = self.access.size + stride * (LANES - 1)
            host, is_plain = self._locate(start, span, first)
            with code.when(is_plain & ((strays.pack() & form.active) == 0)):
                yield host

    def finish(self, ticks: int = 1, polls: int = 0) -> None:
        """Go on, unless this access ends the warp's turn."""
        form = self.form
        if self.access.space not in (CONSTANT, LOCAL, FRAME):
            if polls:
                form.warp.polls += polls
            budget = form.warp.budget - ticks
            form.warp.budget = budget
            with form.code.when(budget.view("s") <= 0, rarely=True):
                form.stop_at(form.op[1])
        form.go_to(form.op[1])


def _elements(operand: Shape, access: Access) -> list[tuple[int, Shape]]:
    """The registers of an access, each with its offset."""
    items = operand.items if operand.kind == "vector" else (operand,)
    if len(items) != access.count:
        raise CompileError(f"it moves {access.count} values, not {len(items)}")
    return [(index * access.type.bits // 8, item) for index, item in enumerate(items)]


@handler("ld ldu", _STORED)
def load(form: Form) -> None:
    access = describe_access("ld", form)
    form.expect_operands(2)
    memory, code = _Memory(form, access, form.operands[1]), form.code
    polls = POLL_LIMIT // 32 if access.flags & STRONG else 0

    def load_from(host: Value, is_row: bool = False) -> None:
        for offset, item in _elements(form.operands[0], access):
            form.write(item, code.load(host + offset, access.type, is_row), may_be_wider=True)

    address_of(form, memory.operand)  # refuses a wrong operand
    if access.space not in (LOCAL, FRAME):
        with code.when(form.active.call("ctpop") >= _FEW_LANES):
            if access.count == 1 and memory.operand.items[0].kind == "register":
                with memory.when_strided(access.size) as host:
                    load_from(host, is_row=True)
                    memory.finish(polls=polls)
            with memory.when_strided(0) as host:
                load_from(host)
                memory.finish(polls=polls)
    with memory.each_lane() as host:
        load_from(host)
    memory.finish(polls=polls)


@handler("st", _STORED)
def store(form: Form) -> None:
    access = describe_access("st", form)
    form.expect_operands(2)
    memory, code = _Memory(form, access, form.operands[0]), form.code

    def store_to(host: Value) -> None:
        for offset, item in _elements(form.operands[1], access):
            code.store(host + offset, form.read(item, access.type, may_be_wider=True))

    address_of(form, memory.operand)  # refuses a wrong operand
    if access.space not in (LOCAL, FRAME):
        memory.launch.changes += 1
        if access.count == 1:
            with code.when(form.active == ALL_LANES), memory.when_strided(access.size) as host:
                store_to(host)
                memory.finish()
    with memory.each_lane() as host:
        store_to(host)
    memory.finish()


_ON_INTEGERS: dict[str, Callable[..., Value]] = {
    "add": lambda old, b: old + b,
    "min": Value.min,
    "max": Value.max,
    "inc": lambda old, limit: select(old < limit, old + 1, 0),
    "dec": lambda old, limit: select((old == 0) | (old > limit), limit, old - 1),
}
_ON_BITS: dict[str, Callable[..., Value]] = {
    "and": lambda old, b: old & b,
    "or": lambda old, b: old | b,
    "xor": lambda old, b: old ^ b,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: select(old == expected, new, old),
}


def _add_floats(form: Form, access: Access, old: Value, b: Value) -> Value:
    name = form.types[0]

    def add(flushes: bool) -> Value:
        pairs = zip(decode(old, name, flushes), decode(b, name, flushes), strict=True)
        return encode([x + y for x, y in pairs], name, flushes)

    if name != "f32" or access.space == SHARED:
        form.has("noftz")
        return add(flushes=False)
    return add(flushes=True)


def _atomic(form: Form, has_result: bool) -> None:
    access = describe_access("atom", form)
    operations = {"add": functools.partial(_add_floats, form, access)}
    is_float = form.types[0] in f"{FLOATS} {HALVES}".split()
    known = operations if is_float else _ON_INTEGERS | _ON_BITS
    name = form.one_of(*known)
    form.expect_operands(has_result + 2 + (name == "cas"))
    address, *sources = form.operands[has_result:]
    memory = _Memory(form, access, address)
    with memory.each_lane() as host:
        old = form.code.load(host, access.type)
        new = known[name](old, *(form.read(source, access.type) for source in sources))
        form.code.store(host, new)
        memory.launch.changes += (new.view("u") != old.view("u")).to(U64)
        if has_result:
            form.write(form.operands[0], old)
    memory.finish(ticks=4, polls=POLL_LIMIT // 8 if name in ("cas", "exch") else 1)


_ATOMIC_TYPES = f"{BITS} u32 s32 u64 s64 {FLOATS} {HALVES}"
handler("atom", _ATOMIC_TYPES)(functools.partial(_atomic, has_result=True))
handler("red", _ATOMIC_TYPES.removeprefix("b16"))(functools.partial(_atomic, has_result=False))
