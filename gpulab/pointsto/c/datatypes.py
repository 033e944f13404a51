"""C's types, and the leaves into which an object of each type falls."""

import dataclasses
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    name: str  # without its sign


@dataclass(frozen=True)
class Pointer:
    to: "Type"


@dataclass(frozen=True)
class Array:
    of: "Type"


@dataclass(frozen=True)
class Signature:
    result: "Type"


@dataclass(eq=False)
class Record:
    """A struct or a union. An anonymous member has no name."""

    name: str
    is_union: bool
    members: "list[tuple[str | None, Type]] | None" = None  # None while incomplete
    is_open: bool = False  # it ends in a flexible array, whose elements lie where `this + 1` does


Type = Scalar | Pointer | Array | Signature | Record
VOID, CHAR, INT = Scalar("void"), Scalar("char"), Scalar("int")
_WIDE = ("long", "double", "__int128", "_Complex")

# A view is what code assumes of the place that a pointer leads to: a Record for "one of these
# starts here", or the result of `element_view` for "this is in an array of those".
View = Hashable
BYTES: View = "bytes"  # arithmetic on characters or integers, which no place can vouch for


def innermost(datatype: Type) -> Type:
    return innermost(datatype.of) if isinstance(datatype, Array) else datatype


def is_oversized(datatype: Type) -> bool:
    """Whether it is a number that can cover two pointers."""
    words = set(datatype.name.split()) if isinstance(datatype, Scalar) else set()
    return bool(words & {"__int128", "_Complex"}) or words == {"long", "double"}


def element_view(datatype: Type) -> View:
    element = innermost(datatype)
    if element in (VOID, CHAR) or (isinstance(element, Record) and element.is_open):
        return BYTES
    return ("array of", "pointers" if isinstance(element, Pointer) else element)


@dataclass(frozen=True)
class Leaf:
    path: str  # such as ".next"
    views: frozenset[View] = frozenset()  # those that are right for it
    is_narrow: bool = False  # too small for a pointer


def leaves(datatype: Type) -> list[Leaf]:
    """All elements of an array share their leaves, and all members of a union share one."""
    view: View
    if isinstance(datatype, Array):
        found, view = leaves(datatype.of), element_view(datatype)
    elif isinstance(datatype, Record) and datatype.members is not None:
        found, view = [], datatype
        for name, member in () if datatype.is_union else datatype.members:
            prefix = f".{name}" if name else ""
            for leaf in leaves(member):
                # Arithmetic may run off the end of a member array, into the next member.
                records = frozenset(one for one in leaf.views if isinstance(one, Record))
                found.append(Leaf(prefix + leaf.path, records, leaf.is_narrow))
        found = found or [Leaf("", is_narrow=True)]
    else:
        is_narrow = isinstance(datatype, Scalar) and not set(datatype.name.split()) & set(_WIDE)
        return [Leaf("", is_narrow=is_narrow)]
    return [dataclasses.replace(found[0], views=found[0].views | {view} - {BYTES}), *found[1:]]


def first_leaf(record: Record, member: int) -> int:
    before = () if record.is_union else (record.members or [])[:member]
    return sum(len(leaves(datatype)) for _, datatype in before)


def path_to(record: Record, name: str) -> list[int] | None:
    """The positions that lead to a member, through anonymous ones."""
    for position, (own, member) in enumerate(record.members or ()):
        if own == name:
            return [position]
        if own is None and isinstance(member, Record) and (rest := path_to(member, name)):
            return [position, *rest]
    return None
