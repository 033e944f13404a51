"""The records of `state` as a handler sees them: `warp.launch.clock` emits two loads."""

from typing import Any

from gpulab.emulator.handlers.values import U64, Type, Value
from gpulab.emulator.records import Array


class View:
    address: Value
    _kind: Any

    def __init__(self, kind: type, address: Value) -> None:
        self.__dict__.update(_kind=kind, address=address)

    def __getattr__(self, name: str) -> Any:
        offset, kind, in_place = self._kind.fields()[name]
        address = self.address + offset
        word = address if in_place else address.code.load(address, U64)
        return word if kind is int else View(kind, word)

    def __setattr__(self, name: str, value: Value) -> None:
        self.address.code.store(self.address + self._kind.fields()[name].offset, value)

    def __getitem__(self, index: Value | int) -> Any:
        address = self.address + index * self._kind.stride()
        if issubclass(self._kind, Array):
            return address.code.load(address, Type("u", 8 * self._kind.stride()))
        return View(self._kind, address)
