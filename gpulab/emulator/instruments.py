"""The memory of the counters, the trace and the sanitizer, for one launch."""

import ctypes
import mmap
from typing import Self

import numpy as np

from gpulab.emulator import jit
from gpulab.emulator.address_space import MEMORY_LIMIT
from gpulab.emulator.lowering import Program
from gpulab.emulator.lowering.frames import round_up
from gpulab.emulator.model import MODEL
from gpulab.emulator.records import Words
from gpulab.emulator.settings import Settings
from gpulab.emulator.state import (
    CACHE_WAYS,
    SANITIZER_BUCKETS,
    Counts,
    Launch,
    Profile,
    Sanitizer,
    TraceEvent,
)
from gpulab.errors import ArgumentError

MAX_TRACE_EVENTS = 200_000
SANITIZER_BYTES = MEMORY_LIMIT // 2
# The sanitizer looks whether it is full once for each access of a warp, and needs less for one.
_SANITIZER_SLACK = 4 << 20
_LINE_BYTES = 128


class Instruments:
    def __init__(self, launch: Launch, program: Program, settings: Settings) -> None:
        self.counts = Counts.table(len(program.ops))
        self.profile = launch.profile = Profile.new()
        self.events = TraceEvent.table(0)
        self._arena: mmap.mmap | None = None
        launch.counts = Counts(self.counts.ctypes.data)
        if settings.profile:
            self._add_caches(launch, settings.cache_scale)
        if settings.trace is not None:
            self.events = TraceEvent.table(MAX_TRACE_EVENTS)
            self.profile.traced_block, self.profile.traced_warp = settings.trace
            self.profile.events = TraceEvent(self.events.ctypes.data)
            self.profile.event_limit = MAX_TRACE_EVENTS
            launch.record_event = jit.core_function("counters", "record_event")
        if settings.sanitize:
            self._add_sanitizer(launch, program, settings.strict)

    def _add_caches(self, launch: Launch, scale: float) -> None:
        if not 0 < scale <= 64:
            raise ArgumentError(f"cache_scale must be above 0 and at most 64, not {scale}")
        profile = self.profile
        profile.l1_sets, profile.l2_sets = (
            max(1, round(size * scale / _LINE_BYTES / CACHE_WAYS))
            for size in (MODEL.l1_bytes, MODEL.l2_bytes)
        )
        l1_lines = launch.multiprocessor_count * profile.l1_sets * CACHE_WAYS
        self._caches = np.zeros(l1_lines + (profile.l2_sets + 1) * CACHE_WAYS, np.int64)
        profile.l1 = round_up(self._caches.ctypes.data, 8 * CACHE_WAYS)
        profile.l2 = profile.l1 + 8 * l1_lines
        launch.count_access = jit.core_function("counters", "count_access")

    def _add_sanitizer(self, launch: Launch, program: Program, is_strict: bool) -> None:
        launch.check_access = jit.core_function("sanitizer", "check_access")
        launch.note_ordering = jit.core_function("sanitizer", "note_ordering")
        # The system hands out these pages as they are touched.
        self._arena = mmap.mmap(-1, SANITIZER_BYTES, flags=mmap.MAP_PRIVATE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._arena))
        self._sanitizer = sanitizer = launch.sanitizer = Sanitizer.new()
        sanitizer.strict, sanitizer.now = is_strict, 1
        sanitizer.granule_shift = program.smallest_access.bit_length() - 1
        sanitizer.buckets, sanitizer.free = Words(start), start + 8 * SANITIZER_BUCKETS
        sanitizer.end = start + SANITIZER_BYTES - _SANITIZER_SLACK

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._arena is not None:
            self._arena.close()
