"""What `profile` and `trace` record, as DataFrames. pandas loads only when one is asked for."""

import math
from typing import TYPE_CHECKING

from gpulab.errors import ArgumentError
from gpulab.runtime.backend import Columns, Dim3, Observation, Record
from gpulab.runtime.compiler import Program

if TYPE_CHECKING:
    import pandas as pd

_TRAFFIC = [
    f"{space}_{access}_{unit}"
    for space in ("global", "local")
    for access in ("load", "store")
    for unit in ("requests", "sectors")
]
_EVENTS = ["shared_bank_conflicts", "atomics", "shuffles", "barriers", "divergent_branches"]
_COLUMN_TYPES = {
    **dict.fromkeys(["warp_instructions", "thread_instructions", *_TRAFFIC, *_EVENTS], "Int64"),
    **dict.fromkeys(["l1_hit_rate", "l2_hit_rate"], "Float64"),
    **dict.fromkeys(["dram_bytes", "model_cycles"], "Int64"),
    "gpu_ms": "Float64",
}
# Over several launches, a rate is weighted by the sectors that reached its cache.
_LOOKUPS = {"l1_hit_rate": "l1_lookups", "l2_hit_rate": "l2_lookups"}


def _files_of(program: Program) -> dict[str, str]:
    return {program.ptx_name: program.ptx, **program.files}


class Profile:
    """Counters of launches. A figure that the device cannot give is NA."""

    def __init__(self, cache_scale: float | None) -> None:
        self._cache_scale = cache_scale
        self._totals: list[Columns] = []
        self._lines: list[Columns] = []
        self.sources: dict[str, str] = {}
        """The text of the files in `lines`, as it was compiled."""

    def _add(self, kernel: str, program: Program, record: Record) -> None:
        self._totals.append({"kernel": kernel, **record.totals})
        if record.lines:
            texts = _files_of(program)
            names = {
                file: self._file_away(file, texts.get(file)) for file in set(record.lines["file"])
            }
            files = [names[file] for file in record.lines["file"]]
            self._lines.append({**record.lines, "kernel": [kernel] * len(files), "file": files})

    def _file_away(self, file: str, text: str | None) -> str:
        """Keep two versions of a file apart: the second becomes "kernel.cu (2)"."""
        name, version = file, 1
        while text is not None and self.sources.setdefault(name, text) != text:
            version += 1
            name = f"{file} ({version})"
        return name

    @property
    def launches(self) -> "pd.DataFrame":
        """A row per launch."""
        names = ["kernel", *_COLUMN_TYPES]
        return _typed({name: [row.get(name) for row in self._totals] for name in names})

    @property
    def lines(self) -> "pd.DataFrame":
        """A row per kernel and source line, summed over launches. Empty on a GPU."""
        keys = ["kernel", "file", "line"]
        table = _typed(
            {
                name: [
                    value
                    for part in self._lines
                    for value in part.get(name, [None] * len(part["line"]))
                ]
                for name in [*keys, *_COLUMN_TYPES, *_LOOKUPS.values()]
            }
        )
        for rate, lookups in _LOOKUPS.items():
            table[rate] *= table[lookups]
        table = table.groupby(keys, sort=False, as_index=False).sum(min_count=1)
        for rate, lookups in _LOOKUPS.items():
            weights = table.pop(lookups)
            table[rate] /= weights.where(weights > 0)
        return table

    def __repr__(self) -> str:
        if not self._totals:
            return "A profile of no launches"
        return self.launches.dropna(axis="columns", how="all").to_string(max_rows=20)


def _typed(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    types = {"line": "int64", **dict.fromkeys(_LOOKUPS.values(), "Int64"), **_COLUMN_TYPES}
    return pd.DataFrame(
        {name: pd.Series(values, dtype=types.get(name, "str")) for name, values in columns.items()}
    )


class Trace:
    """The steps of one warp in one launch."""

    def __init__(self, block: int, warp: int, kernel: str | None) -> None:
        self.block, self.warp, self.kernel = block, warp, kernel
        self._only_kernel = kernel
        self._record: Record | None = None
        self.sources: dict[str, str] = {}
        """The text of the files in `steps`, as it was compiled."""

    def _wants(self, kernel: str, grid: Dim3, block: Dim3) -> bool:
        has_warp = self.block < math.prod(grid) and 32 * self.warp < math.prod(block)
        return has_warp and self._only_kernel in (None, kernel)

    def _was_served(self, kernel: str, asked: Observation) -> bool:
        return asked.trace == (self.block, self.warp) and self._only_kernel in (None, kernel)

    def _add(self, kernel: str, program: Program, record: Record) -> None:
        self.kernel, self.sources, self._record = kernel, _files_of(program), record

    def _recorded(self) -> Record:
        if self._record is None:
            raise ArgumentError(f"nothing was traced: {self!r}")
        return self._record

    @property
    def steps(self) -> "pd.DataFrame":
        """A row per instruction: `file`, `line`, `instruction` and the lane mask `active`."""
        import pandas as pd

        return pd.DataFrame(dict(self._recorded().steps)).rename_axis("step")

    @property
    def accesses(self) -> "pd.DataFrame":
        """A row per lane of each access: `step`, `lane`, `space`, `kind`, `address`, `bytes`."""
        import pandas as pd

        return pd.DataFrame(dict(self._recorded().accesses))

    def __repr__(self) -> str:
        where = f"warp {self.warp} of block {self.block}"
        if self._record is None:
            return f"no launch{f' of {self.kernel}' if self.kernel else ''} had a {where}"
        return f"A trace of {self.kernel}, {where}: {len(self._record.steps['line']):,} steps"
