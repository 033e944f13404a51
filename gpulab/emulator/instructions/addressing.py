"""Finds the host addresses of an access, and checks them.

From quick to slow: the lanes access one place or a row of neighbours; they all stay within one
array, which vectors can check; or each lane is checked alone, by the core if need be.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gpulab.emulator.handlers.form import Form, Shape
from gpulab.emulator.handlers.values import U32, U64, Type, Value, select
from gpulab.emulator.instructions.access import FRAME, Access
from gpulab.emulator.state import ALLOCATION_IDS, LANES, LOAD, LOCAL, OFFSET_BITS, SHARED
from gpulab.errors import CompileError

_HOST_LINE_BYTES = 64


def _address_type(operand: Shape) -> Type:
    if operand.kind != "address":
        raise CompileError("it needs an address in square brackets")
    return U32 if operand.items[0].bits == 32 else U64


def address_of(form: Form, operand: Shape) -> Value:
    type, (base, offset) = _address_type(operand), operand.items
    return (form.read(base, type) + form.slot(offset).to(type)).to(U64)


class _Extent(NamedTuple):
    begin: Value
    host: Value
    size: Value


class Addressing:
    def __init__(self, form: Form, access: Access, operand: Shape) -> None:
        self._form, self._access, self._operand = form, access, operand
        self._type, (self._base, self._offset) = _address_type(operand), operand.items
        self.is_per_lane = access.space in (LOCAL, FRAME)
        self.is_constant = self._base.kind != "register"

    def _in_lane(self, lane: Value) -> Value:
        with self._form.in_lane(lane):
            return address_of(self._form, self._operand)

    def _extent(self, address: Value, lane: Value) -> _Extent:
        """The memory that an address must lie in."""
        warp = self._form.warp
        if self._access.space == SHARED:
            return _Extent(address.like(0), warp.block.shared, warp.launch.shared_bytes)
        if self.is_per_lane:
            stack = warp.local + lane * warp.launch.local_stride
            return _Extent(address.like(0), stack, warp.stack_top[lane].to(U64))
        found = warp.launch.allocations[address >> OFFSET_BITS & ALLOCATION_IDS - 1]
        size = found.readable_bytes if self._access.kind == LOAD else found.writable_bytes
        return _Extent(found.begin, found.begin + found.to_host, size)

    def _fits(self, offset: Value, size: Value) -> Value:
        return ((offset & self._access.size - 1) == 0) & (offset < (size & -self._access.size))

    @contextmanager
    def when_strided(self, stride: int, is_whole_warp: bool = False) -> Iterator[Value]:
        """If the active lanes access `start + stride * lane`: the host address of `start`."""
        form, code = self._form, self._form.code
        first, last = code.constant(U64, 0), code.constant(U64, LANES - 1)
        if not is_whole_warp:
            first, last = (
                form.active.lowest_bit().to(U64),
                (31 - form.active.leading_zeros()).to(U64),
            )
        start = self._in_lane(first) - first * stride
        with code.when(self._in_lane(last) - last * stride == start):
            begin, host, size = self._extent(start, first)
            fits = self._fits(start - begin, size)
            if stride:
                fits &= start - begin + stride * LANES <= size
            if not self.is_constant:
                expected = (start - form.slot(self._offset)).to(self._type)
                expected += code.per_lane(self._type, lambda lane: lane * stride)
                strays = form.read(self._base, self._type) ^ expected
                if is_whole_warp:
                    fits &= strays.reduce("or") == 0
                else:
                    fits &= ((strays != 0).pack() & form.active) == 0
            with code.when(fits):
                host += start - begin
                if stride and self._access.space != SHARED:
                    # Some warp will want the next row, and the CPU cannot see that coming.
                    for ahead in range(0, stride * LANES, _HOST_LINE_BYTES):
                        code.prefetch(host + (2 * stride * LANES + ahead))
                yield host

    @contextmanager
    def when_in_one_array(self) -> Iterator[Callable[[Value | int], Value]]:
        """If so: a function from a lane to its host address, which is safe even if it is idle."""
        form, code, warp = self._form, self._form.code, self._form.warp
        first = form.active.lowest_bit().to(U64)
        begin, host, size = self._extent(self._in_lane(first), first)
        shift = (form.slot(self._offset) - begin).to(self._type)
        whole = form.read(self._base, self._type) + shift
        offsets, size = whole.to(U32), size.min(U32.highest).to(U32)
        if self.is_per_lane:
            host, size = warp.local, code.load(warp.stack_top.address, U32, is_vector=True)
        fits = self._fits(offsets, size) & ((whole.to(U64) >> 32).to(U32) == 0)
        if self.is_per_lane:
            offsets += code.per_lane(U32, lambda lane: lane) * warp.launch.local_stride.to(U32)
        strays = form.active & (0 if self._access.space == FRAME else ~fits.pack())
        with code.when(strays == 0):
            # Through memory, numbers leave a vector faster than LLVM would take them out.
            scratch = warp.launch.addresses.address
            code.store(scratch, select(form.active.unpack(), offsets, 0), is_volatile=True)
            yield lambda lane: host + code.load(scratch + lane * 4, U32).to(U64)

    @contextmanager
    def each_lane(self) -> Iterator[Value]:
        """Loop over the host addresses of the active lanes, and stop at a fault."""
        form = self._form
        with form.each_lane() as lane:
            address = address_of(form, self._operand)
            begin, host, size = self._extent(address, lane)

            def ask_the_core() -> Value:
                where = (form.warp.address, form.op.address, lane, address)
                resolved = form.code.call(form.warp.launch.resolve, *where)
                with form.code.when(resolved == 0, rarely=True):
                    form.stop_at(form.op)
                return resolved

            host += address - begin
            if self._access.space != FRAME:
                host = form.code.unless(~self._fits(address - begin, size), host, ask_the_core)
            yield host
