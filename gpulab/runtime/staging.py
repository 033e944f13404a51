"""Lending NumPy arguments to a device for one launch.

Arguments that share memory travel as one region, so the kernel sees them overlap as they do on
the host.
"""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab.runtime.backend import Backend
from gpulab.runtime.parameters import Parameter


@dataclass(frozen=True)
class HostArgument:
    parameter: Parameter
    array: NDArray[Any]
    start: int

    @property
    def end(self) -> int:
        return self.start + self.array.nbytes

    @property
    def bytes(self) -> NDArray[np.uint8]:
        return np.asarray(self.array).reshape(-1).view(np.uint8)


def overlapping(arguments: list[HostArgument]) -> list[list[HostArgument]]:
    groups: list[list[HostArgument]] = []
    end = 0
    for argument in sorted(arguments, key=lambda argument: argument.start):
        if argument.start >= end:
            groups.append([])
        groups[-1].append(argument)
        end = max(end, argument.end)
    return groups


class Region:
    def __init__(self, device: Backend, members: list[HostArgument]) -> None:
        self.members = members
        self._start = members[0].start
        if len(members) == 1:
            memory = members[0].bytes
        else:
            # Starting on a multiple of the widest element keeps every member aligned.
            self._start -= self._start % max(member.array.dtype.alignment for member in members)
            size = max(member.end for member in members) - self._start
            memory = np.asarray((ctypes.c_uint8 * size).from_address(self._start))
        # Writing to a read-only mapping would kill the process, so the kernel gets a copy.
        self._is_copy = not all(member.array.flags.writeable for member in members)
        self._memory = memory.copy() if self._is_copy else memory
        self._mirror = device.mirror(self._memory, members[0].parameter.label)

    def address_of(self, member: HostArgument) -> int:
        return self._mirror.address + member.start - self._start

    def bring_back(self) -> None:
        written = [member for member in self.members if member.parameter.may_write]
        if written:
            self._mirror.copy_back()
        if not self._is_copy:
            return
        # Writable members go first: a read-only view of one then shows no change of its own.
        for member in sorted(written, key=lambda member: not member.array.flags.writeable):
            result = self._memory[member.start - self._start : member.end - self._start]
            if member.array.flags.writeable:
                member.bytes[:] = result
            elif not np.array_equal(member.bytes, result):
                member.parameter.refuse("is read-only, but the kernel wrote to it; pass a copy")

    def release(self) -> None:
        self._mirror.release()
