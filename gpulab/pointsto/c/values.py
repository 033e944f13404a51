"""Typed values and places, functions, and what C can do with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpulab.pointsto.c import datatypes
from gpulab.pointsto.c.datatypes import INT, Array, Pointer, Record, Signature, Type
from gpulab.pointsto.c.memory import Memory, Object, Operand, union


@dataclass(frozen=True)
class Value:
    """An operand per leaf. Integers have one too, since they can hold a pointer's bits."""

    type: Type = INT
    parts: tuple[Operand, ...] = ((),)
    measured: Type | None = None  # T, if this is sizeof(T) or was computed from it
    is_exact: bool = False  # whether it is sizeof(T) itself
    text: str | None = None  # of a string literal

    @property
    def whole(self) -> Operand:
        return union(*self.parts)

    @property
    def pointee(self) -> Type:
        return self.type.to if isinstance(self.type, Pointer) else datatypes.VOID


@dataclass(frozen=True)
class Place:
    type: Type
    address: Operand
    is_in_union: bool = False  # then everything inside is the same leaf


@dataclass(eq=False)
class Function:
    """Calls through a pointer use further nodes of `code`: the result, then the arguments."""

    code: Object
    result: Place
    is_defined: bool  # somewhere in the program
    parameters: list[Place] = field(default_factory=list)
    further: Object | None = None  # the arguments for `...`
    calls: list[Sequence[Value]] = field(default_factory=list)


def scalar(operand: Operand, datatype: Type = INT) -> Value:
    return Value(datatype, (operand,))


class Machine(Memory):
    def __init__(self) -> None:
        super().__init__()
        self.most_arguments = 0
        self._singletons: dict[str, Object] = {}

    def variable(self, name: str, datatype: Type, is_listed: bool = True) -> Place:
        return Place(datatype, self.create(name, datatype, is_listed).address)

    def singleton(self, name: str) -> Object:
        """The one object of this name, with a single leaf."""
        if name not in self._singletons:
            self._singletons[name] = self.create(name, INT, is_listed=False)
        return self._singletons[name]

    def anywhere(self, address: Operand) -> Operand:
        return self.move(address, datatypes.BYTES)

    def step(self, pointer: Value) -> Operand:
        """The pointer plus or minus any number."""
        return self.move(pointer.whole, datatypes.element_view(pointer.pointee))

    def member(self, place: Place, position: int) -> Place:
        record = place.type
        assert isinstance(record, Record) and record.members
        name, datatype = record.members[position]
        if place.is_in_union:
            return Place(datatype, place.address, True)
        distance = datatypes.first_leaf(record, position)
        address = self.move(place.address, record, distance, f" + {name or position}")
        return Place(datatype, address, record.is_union)

    def _leaves(self, place: Place) -> list[Operand]:
        record, found = datatypes.innermost(place.type), datatypes.leaves(place.type)
        if datatypes.is_oversized(record) and not place.is_in_union:
            return [self.anywhere(place.address)]
        if place.is_in_union or not isinstance(record, Record):
            return [place.address] * len(found)
        return [
            self.move(place.address, record, distance, f" + {leaf.path[1:] or 0}")
            for distance, leaf in enumerate(found)
        ]

    def read(self, place: Place) -> Value:
        if isinstance(place.type, Array):
            return scalar(place.address, Pointer(place.type.of))
        if isinstance(place.type, Signature):
            return scalar(place.address, Pointer(place.type))
        return Value(place.type, tuple(self.load(address) for address in self._leaves(place)))

    def write(self, place: Place, value: Value) -> None:
        """Leaf by leaf between equal structs; otherwise everything may land everywhere."""
        addresses = self._leaves(place)
        is_alike = value.type is place.type and len(value.parts) == len(addresses)
        for position, address in enumerate(addresses):
            self.store(address, value.parts[position] if is_alike else value.whole)

    def call_through(self, pointer: Operand, arguments: Sequence[Operand]) -> Operand:
        self.most_arguments = max(self.most_arguments, len(arguments))
        for number, argument in enumerate(arguments, 1):
            if argument:
                self.store(self.move(pointer, None, 1 + number, f" + argument {number}"), argument)
        return self.load(self.move(pointer, None, 1, " + result"))


def spread(operand: Operand, datatype: Type) -> Value:
    """A value of this type with the operand in every leaf."""
    return Value(datatype, (operand,) * len(datatypes.leaves(datatype)))
