"""What the layouts and the allocator's variants cost."""

from typing import Any

import altair as alt
import pandas as pd

from gpulab.ui import theme
from gpulab.ui.heap import look

_WIDTH = 720


def _panels(
    table: pd.DataFrame, axes: dict[str, str], group: str, rows: int, **channels: Any
) -> list[Any]:
    """A bar chart with labels for each of the columns that the device could measure."""
    shown = [name for name in axes if table[name].notna().any()]
    panels: list[Any] = []
    for name in shown:
        data = table[[*table.select_dtypes(exclude="number"), name]].astype({name: float})
        scale = alt.Scale(domain=[0, 1.25 * (data[name].max() or 1)])
        axis = None if panels else alt.Axis()
        bars = alt.Chart(data, width=_WIDTH // len(shown), height=16 * rows).encode(
            alt.X(f"{name}:Q", title=axes[name], scale=scale, axis=alt.Axis(tickCount=4)),
            alt.Y(f"{group}:N", sort=list(dict.fromkeys(table[group])), title=None, axis=axis),
            **channels,
        )
        text = bars.mark_text(align="left", dx=3).encode(
            alt.Text(f"{name}:Q", format=".3~r"), color=alt.value(theme.BLACK)
        )
        panels.append(bars.mark_bar() + text)
    return panels


def layouts(table: pd.DataFrame) -> Any:
    data = table[["case", "layout", "sectors_per_request"]].copy()
    for name in ("dram_bytes", "model_cycles", "gpu_ms"):
        data[name] = table[name] / table.groupby("case")[name].transform("first")
    axes = {
        "sectors_per_request": "Sectors per load request",
        "dram_bytes": "Modelled DRAM bytes, × soa",
        "model_cycles": "Modelled cycles, × soa",
        "gpu_ms": "Time on the GPU, × soa",
    }
    colour = alt.Color("layout:N", scale=theme.colour_scale(look.LAYOUTS, look.LAYOUTS), title=None)
    offset = alt.YOffset("layout:N", sort=list(look.LAYOUTS))
    panels = _panels(data, axes, "case", len(data), color=colour, yOffset=offset)
    ratios = data.loc[data["layout"] == "aos", "dram_bytes"]
    span = " to ".join(dict.fromkeys(f"{ratio:.1f}" for ratio in (ratios.min(), ratios.max())))
    title = alt.Title(
        f"Whole objects (aos) move {span}× the DRAM bytes of arrays of fields (soa)",
        subtitle="The counters leave out the work inside CUDA's malloc and free",
    )
    return alt.hconcat(*panels, title=title, spacing=14)


def allocators(table: pd.DataFrame) -> Any:
    axes = {
        "mask_atomics_each": "Atomics on masks per object",
        "atomics_each": "All atomics per object",
        "retries_each": "Retries per object",
        "fragmentation": "Vacant share of the slots",
        "million_per_second": "On the GPU, million objects/s",
    }
    data = table[["allocator", *axes]].dropna(subset=list(axes), how="all")
    panels = _panels(data, axes, "allocator", 2 * len(data))
    run, atomics = table.iloc[0], table.set_index("allocator")["mask_atomics_each"]
    saving = atomics["no coalescing"] / atomics["both"]
    title = alt.Title(
        f"Coalescing cuts the atomics on masks {saving:.0f}-fold",
        subtitle=f"{run['threads']:,} threads make one object each; "
        f"schedules averaged: {run['schedules']}. "
        f"Objects can fill {run['usable_share']:.1%} of a heap of {run['heap_mib']} MiB",
    )
    return alt.hconcat(*panels, title=title, spacing=14)
