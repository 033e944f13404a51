"""Operations on a whole row of numbers at once, where a loop would be much slower."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types

from gpulab.emulator.core.native import intrinsic
from gpulab.emulator.state import CACHE_WAYS, LANES

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)


def _row(builder: Any, address: Any, bits: int, length: int) -> Any:
    return builder.inttoptr(address, ir.VectorType(ir.IntType(bits), length).as_pointer())


def _repeat(builder: Any, word: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(ir.Undefined), builder.trunc(word, kind.element), _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.count)(None))


def _mask(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), _WORD)


def _store_whole(builder: Any, row: Any, place: Any) -> None:
    """The fence is no instruction. It keeps LLVM from a masked store, which is slow on AMD."""
    builder.fence("seq_cst", "singlethread")
    builder.store(row, place, align=1)


def _lanes_holding(bits: int) -> Callable[..., Any]:
    def emit(builder: Any, address: Any, value: Any) -> Any:
        row = builder.load(_row(builder, address, bits, LANES), align=1)
        return _mask(builder, builder.icmp_unsigned("==", row, _repeat(builder, value, row.type)))

    return emit


def _set_lanes(bits: int) -> Callable[..., Any]:
    def emit(builder: Any, address: Any, lanes: Any, value: Any) -> Any:
        place = _row(builder, address, bits, LANES)
        old = builder.load(place, align=1)
        own = old.type([1 << lane for lane in range(LANES)])
        chosen = builder.icmp_unsigned(
            "==", builder.and_(_repeat(builder, lanes, old.type), own), own
        )
        _store_whole(builder, builder.select(chosen, _repeat(builder, value, old.type), old), place)
        return lanes

    return emit


def _promote(builder: Any, address: Any, key: Any, marks: Any) -> Any:
    place = _row(builder, address, 64, CACHE_WAYS)
    ways = builder.load(place, align=1)
    keys = builder.lshr(ways, ways.type(8))
    hits = _mask(builder, builder.icmp_unsigned("==", keys, _repeat(builder, key, ways.type)))
    way = builder.cttz(builder.or_(hits, _WORD(1 << CACHE_WAYS - 1)), ir.IntType(1)(1))
    entry = builder.load(builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [way]))
    was_there = builder.icmp_unsigned("!=", hits, _WORD(0))
    before = builder.select(was_there, builder.and_(entry, _WORD(255)), _WORD(0))
    front = builder.or_(builder.shl(key, _WORD(8)), builder.or_(before, marks))
    order = ir.VectorType(_INDEX, CACHE_WAYS)([CACHE_WAYS, *range(CACHE_WAYS - 1)])
    moved = builder.shuffle_vector(ways, _repeat(builder, front, ways.type), order)
    numbers = ways.type(list(range(CACHE_WAYS)))
    stays = builder.icmp_signed(">", numbers, _repeat(builder, way, ways.type))
    _store_whole(builder, builder.select(stays, ways, moved), place)
    return before


if TYPE_CHECKING:
    from gpulab.emulator.records import Ints, Words

    def lanes_with_int(row: Ints, value: int) -> int: ...
    def lanes_with_word(row: Words, value: int) -> int: ...
    def set_ints(row: Ints, lanes: int, value: int) -> int: ...
    def set_words(row: Words, lanes: int, value: int) -> int: ...
    def promote(ways: int, key: int, marks: int) -> int:
        """In a set of `key << 8 | marks`, bring a key to the front, with more marks.

        Returns the marks that it had. The last entry makes room for a key that was not there.
        """

else:
    lanes_with_int, lanes_with_word, set_ints, set_words, promote = (
        intrinsic("vector operation", lambda *_: types.int64, emit)
        for emit in (*map(_lanes_holding, (32, 64)), *map(_set_lanes, (32, 64)), _promote)
    )
