"""From declared classes to numbers: type ids, field offsets, object sizes and block capacities."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.heap.declarations import Declared, Object, base_of, own_fields

LAYOUTS = ("soa", "aos", "malloc")
HEADER_BYTES = 64
SLOTS = 64  # the bits of an allocation mask
_WORD = 8
_MOST_TYPES = 255


@dataclass(frozen=True)
class Field:
    declared: Declared
    offset: int


@dataclass(frozen=True)
class Column:
    """A scalar field, or one element of an array field."""

    name: str
    dtype: np.dtype[Any]
    target: type[Object] | None
    start: int  # of slot 0, from the start of the block; under malloc, from that of the object
    stride: int


@dataclass(frozen=True)
class Class:
    python: type[Object]
    base: type[Object] | None
    is_abstract: bool
    ids: range  # of the concrete classes among this one and its descendants
    fields: tuple[Field, ...]  # inherited ones first

    @property
    def name(self) -> str:
        return self.python.__name__

    @property
    def id(self) -> int:
        return self.ids[0]

    @property
    def end(self) -> int:
        return max((field.offset + field.declared.bytes for field in self.fields), default=0)

    @functools.cached_property
    def bytes(self) -> int:
        """At least a word, which is what compaction needs for a forwarding pointer."""
        alignment = max((field.declared.dtype.itemsize for field in self.fields), default=1)
        return max(_WORD, _round_up(self.end, alignment))


class Schema:
    """A heap's classes, each base before its descendants. An unlisted base counts as abstract."""

    def __init__(self, types: Sequence[type[Object]], layout: str) -> None:
        if layout not in LAYOUTS:
            raise ArgumentError(f"layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
        self.layout = layout
        self._by_name = _with_bases(types)
        self._listed = set(types)
        self.classes: dict[type[Object], Class] = {}
        self.concrete: dict[int, Class] = {}
        for root in self._children(None):
            self._add(root, None)
        if not 1 <= len(self.concrete) <= _MOST_TYPES:
            raise ArgumentError(
                f"a heap needs 1 to {_MOST_TYPES} classes that are not abstract, "
                f"not {len(self.concrete)}"
            )

        # As in the paper, a block holds 64 objects of the smallest class.
        smallest = min(self.concrete.values(), key=lambda cls: cls.bytes)
        self.data_bytes = SLOTS * smallest.bytes
        for cls in self.concrete.values():
            if cls.bytes > self.data_bytes:
                raise ArgumentError(
                    f"{cls.name} has {cls.bytes:,} bytes, too many for a block, which holds "
                    f"{self.data_bytes:,}: {SLOTS} objects of the smallest class, {smallest.name}"
                )
        self.block_bytes = HEADER_BYTES + (SLOTS * _WORD if layout == "malloc" else self.data_bytes)

    def _children(self, base: type[Object] | None) -> list[type[Object]]:
        return [cls for cls in self._by_name.values() if base_of(cls) is base]

    def _add(self, python: type[Object], base: Class | None) -> None:
        is_abstract = python._is_abstract or python not in self._listed
        first = len(self.concrete) + 1
        family = [cls for cls in self._listed if issubclass(cls, python) and not cls._is_abstract]
        ids = range(first, first + len(family))
        fields = _placed(python, list(own_fields(python, self._by_name)), base)
        cls = self.classes[python] = Class(python, base_of(python), is_abstract, ids, fields)
        if not is_abstract:
            self.concrete[first] = cls
        for child in self._children(python):
            self._add(child, cls)

    def find(self, python: object) -> Class:
        if isinstance(python, type) and python in self.classes:
            return self.classes[python]
        name = getattr(python, "__name__", None)
        if name in self._by_name:
            raise ArgumentError(
                f"{name} was declared anew after this heap was made; make a new one"
            )
        raise ArgumentError(
            f"{name or python!r} is not one of this heap's classes: {', '.join(self._by_name)}"
        )

    def find_concrete(self, python: object) -> Class:
        cls = self.find(python)
        if cls.is_abstract:
            choices = ", ".join(self.concrete[number].name for number in cls.ids) or "none"
            raise ArgumentError(
                f"{cls.name} is abstract and has no objects of its own; its subclasses: {choices}"
            )
        return cls

    def capacity(self, cls: Class) -> int:
        return self.data_bytes // cls.bytes

    def columns(self, cls: Class) -> Iterator[Column]:
        """The host's copy of `Place` in objects.cuh."""
        for field in cls.fields:
            declared = field.declared
            width = declared.dtype.itemsize
            for index in range(declared.length or 1):
                offset = field.offset + index * width
                start, stride = {
                    "soa": (HEADER_BYTES + self.capacity(cls) * offset, width),
                    "aos": (HEADER_BYTES + offset, cls.bytes),
                    "malloc": (offset, 0),
                }[self.layout]
                name = f"{declared.name}[{index}]" if declared.length else declared.name
                yield Column(name, declared.dtype, declared.target, start, stride)


def _with_bases(types: Sequence[type[Object]]) -> dict[str, type[Object]]:
    if not isinstance(types, list | tuple):
        raise ArgumentError(f"types must be a list of classes, such as [Node], not {types!r}")
    by_name: dict[str, type[Object]] = {}
    for listed in types:
        if not isinstance(listed, type) or not issubclass(listed, Object) or listed is Object:
            raise ArgumentError(f"{listed!r} is not a class derived from gpulab.heap.Object")
        cls: type[Object] | None = listed
        while cls:
            if by_name.setdefault(cls.__name__, cls) is not cls:
                raise ArgumentError(f"two different classes are called {cls.__name__}")
            cls = base_of(cls)
    return by_name


def _placed(python: type, own: list[Declared], base: Class | None) -> tuple[Field, ...]:
    """Widest first, which leaves the least padding. The result keeps the declared order."""
    inherited, end = (base.fields, base.end) if base else ((), 0)
    offsets = {}
    for declared in sorted(own, key=lambda declared: -declared.dtype.itemsize):
        if any(field.declared.name == declared.name for field in inherited):
            raise ArgumentError(f"{python.__name__}.{declared.name} repeats an inherited field")
        offsets[declared.name] = _round_up(end, declared.dtype.itemsize)
        end = offsets[declared.name] + declared.bytes
    return (*inherited, *(Field(declared, offsets[declared.name]) for declared in own))


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
