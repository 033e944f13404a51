"""Classes as the user declares them: `Object`, `Ref`, `Array`, and the reading of their fields."""

import collections
import inspect
import operator
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, ForwardRef, Generic, TypeVar, get_args, get_origin

import numpy as np

from gpulab.errors import ArgumentError

SCALARS = {
    np.dtype(np.bool_): "bool",
    np.dtype(np.int8): "signed char",
    np.dtype(np.uint8): "unsigned char",
    np.dtype(np.int16): "short",
    np.dtype(np.uint16): "unsigned short",
    np.dtype(np.int32): "int",
    np.dtype(np.uint32): "unsigned",
    np.dtype(np.int64): "long long",
    np.dtype(np.uint64): "unsigned long long",
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
}

_CPP_WORDS = re.compile(
    """alignas|alignof|and_eq|asm|auto|bitand|bitor|bool|case|catch|char|char\\d+_t|compl|concept
    |const|const_cast|consteval|constexpr|constinit|decltype|default|delete|do|double|dynamic_cast
    |enum|explicit|export|extern|false|float|friend|goto|inline|int|long|mutable|namespace|new
    |noexcept|not_eq|nullptr|operator|or_eq|private|protected|public|register|reinterpret_cast
    |requires|short|signed|sizeof|static|static_assert|static_cast|struct|switch|template|this
    |thread_local|throw|true|typedef|typeid|typename|union|unsigned|using|virtual|void|volatile
    |wchar_t|xor|xor_eq|NULL|assert""",
    re.VERBOSE,
)
_HEAP_WORDS = ("Ref", "cast", "destroy", "for_each", "gpulab", "make", "try_make")


class Object:
    """The base of classes whose objects live in a `Heap`. Annotations declare the fields.

    `class Agent(Object, abstract=True)` declares a base that has no objects of its own.
    """

    _is_abstract: ClassVar[bool] = True

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls._is_abstract = abstract

    def __init__(self, *arguments: object, **keywords: object) -> None:
        name = type(self).__name__
        raise ArgumentError(f"a {name} is made on the device, with make<{name}>()")


_Target = TypeVar("_Target", bound=Object)


class Ref(Generic[_Target]):
    """`Ref[Node]` or `Ref["Node"]`: a field that is null or refers to a Node or a subclass."""


if TYPE_CHECKING:  # which reads `Array[np.float32, 3]` as a float32 with a remark
    from typing import Annotated as Array
else:

    @dataclass(frozen=True)
    class Array:
        """`Array[np.float32, 3]` or `Array[Ref["Node"], 4]`: a field of fixed length."""

        arguments: tuple

        def __class_getitem__(cls, arguments):
            return cls(arguments if isinstance(arguments, tuple) else (arguments,))


__all__ = ["SCALARS", "Array", "Declared", "Object", "Ref", "base_of", "own_fields"]


@dataclass(frozen=True)
class Declared:
    name: str
    dtype: np.dtype[Any]
    length: int | None  # of an array
    target: type[Object] | None  # of a reference

    @property
    def bytes(self) -> int:
        return self.dtype.itemsize * (self.length or 1)


def base_of(cls: type[Object]) -> type[Object] | None:
    """The one base class, after a check of the class's own name."""
    _check_name(cls.__name__, f"the class name {cls.__name__!r}", _HEAP_WORDS)
    base, *others = cls.__bases__
    if others:
        raise ArgumentError(
            f"{cls.__name__} has {len(cls.__bases__)} base classes; one is the most"
        )
    return None if base is Object else base


def own_fields(cls: type[Object], classes: Mapping[str, type[Object]]) -> Iterator[Declared]:
    """The fields that a class adds to those of its base. `classes` are the heap's, by name."""
    for name, annotation in inspect.get_annotations(cls).items():
        where = f"{cls.__name__}.{name}"
        _check_name(name, f"the field name {where}", ("ref", cls.__name__))
        if name in vars(cls):
            raise ArgumentError(f"{where} has a default value, but every field starts as zero")
        kind = _evaluated(annotation, cls, classes, where)
        length = None
        if isinstance(kind, Array):  # type: ignore[arg-type]
            kind, length = _item_and_length(kind.arguments, where)
        if get_origin(kind) is Ref:
            target = _target(get_args(kind)[0], classes, where)
            yield Declared(name, np.dtype(np.uint64), length, target)
        else:
            yield Declared(name, _scalar(kind, where), length, None)


def _check_name(name: str, what: str, taken: tuple[str, ...]) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ArgumentError(f"{what} must start with a letter and be ASCII, to serve in C++")
    if _CPP_WORDS.fullmatch(name) or name in taken:
        raise ArgumentError(f"{what} is taken, by C++ or by the heap; choose another")


def _evaluated(annotation: Any, cls: type, classes: Mapping[str, type[Object]], where: str) -> Any:
    """Under `from __future__ import annotations`, every annotation is text."""
    if not isinstance(annotation, str):
        return annotation
    module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    usual: dict[str, Any] = {"np": np, "Ref": Ref, "Array": Array}
    try:
        return eval(annotation, {}, collections.ChainMap[str, Any]({**classes}, module, usual))
    except Exception as error:
        raise ArgumentError(f"{where} has the unknown type {annotation!r}: {error}") from None


def _item_and_length(arguments: tuple[Any, ...], where: str) -> tuple[Any, int]:
    try:
        item, length = arguments
        if operator.index(length) >= 1:
            return item, operator.index(length)
    except (ValueError, TypeError):
        pass
    raise ArgumentError(f"{where} needs a type and a length of 1 or more, as in Array[np.int32, 4]")


def _target(named: Any, classes: Mapping[str, type[Object]], where: str) -> type[Object]:
    name = (
        named.__forward_arg__ if isinstance(named, ForwardRef) else getattr(named, "__name__", "")
    )
    if name not in classes:
        raise ArgumentError(
            f"{where} refers to {name or named!r}, which is not among the heap's classes: "
            + ", ".join(classes)
        )
    return classes[name]


def _scalar(kind: Any, where: str) -> np.dtype[Any]:
    for dtype in SCALARS:
        if kind is dtype.type:
            return dtype
    if kind is bool:
        return np.dtype(np.bool_)
    name = getattr(kind, "__name__", repr(kind))
    if kind is int or kind is float:
        hint = f"say how wide it is, as in np.{name}32"
    elif isinstance(kind, type) and issubclass(kind, Object):
        hint = f"objects are held by reference: Ref[{name}]"
    else:
        hint = "a field is a bool, a NumPy integer, float32, float64, a Ref or an Array of those"
    raise ArgumentError(f"{where} has the unknown type {name}; {hint}")
