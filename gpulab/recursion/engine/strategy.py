"""The ways to run a recursion."""

from collections.abc import Collection
from dataclasses import dataclass

from gpulab.errors import ArgumentError

THREADS = 128  # per block; kThreads in settings.cuh

STACKS = ("thread", "warp", "block", "recursive", "stackless", "persistent", "auto")
MODES = ("cooperative", "packet")
PLACEMENTS = ("shared", "local", "global")

_GROUPS = {"warp": ("Warp", 32), "block": ("WholeBlock", THREADS)}
_ALONE = ("Thread", 1)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


@dataclass(frozen=True)
class Strategy:
    stack: str = "thread"
    mode: str = "cooperative"  # of a shared stack
    placement: str = "shared"  # of an explicit stack

    def __post_init__(self) -> None:
        check_choice("stack", self.stack, STACKS)
        check_choice("mode", self.mode, MODES)
        check_choice("placement", self.placement, PLACEMENTS)

    @property
    def has_stack(self) -> bool:
        return self.stack not in ("recursive", "stackless")

    @property
    def is_packet(self) -> bool:
        return self.stack in _GROUPS and self.mode == "packet"

    @property
    def name(self) -> str:
        return f"{self.stack} packet" if self.is_packet else self.stack

    @property
    def owner(self) -> tuple[str, int]:
        """The C++ name and the size of the group that shares a stack."""
        return _GROUPS.get(self.stack, _ALONE)

    @property
    def team(self) -> tuple[str, int]:
        """The C++ name and the size of the group that shares a task."""
        return _ALONE if self.is_packet else self.owner

    @property
    def function(self) -> str:
        """The device function that carries it out."""
        if self.stack in _GROUPS:
            return self.mode
        return "per_thread" if self.stack == "thread" else self.stack
