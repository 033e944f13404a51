"""What each strategy costs, and which one wins where."""

from collections.abc import Callable
from typing import Any

import altair as alt
import pandas as pd

from gpulab.experiments.recursion import strategies
from gpulab.ui.explorer import Explorer
from gpulab.ui.recursion import colours

_AXES = {
    "active_lanes": ("Active lanes per instruction, of 32", ".1f"),
    "sectors": ("32-byte sectors, global and local", ".3~s"),
    "warp_instructions": ("Warp instructions", ".3~s"),
    "stack_depth": ("Deepest stack, entries", "d"),
    "model_cycles": ("Modelled cycles", ".3~s"),
    "gpu_ms": ("Measured on the GPU, ms", ".3~r"),
}
_WIDTH = 760


def _rivals(table: pd.DataFrame) -> pd.DataFrame:
    """The strategies by their cycles. `auto` is one of the others under a second name."""
    return table[table["strategy"] != "auto"].sort_values("model_cycles", kind="stable")


def _finding(table: pd.DataFrame) -> str:
    best, worst = _rivals(table).iloc[0], _rivals(table).iloc[-1]
    ratio = worst["model_cycles"] / max(best["model_cycles"], 1)
    loser = f"“{worst['strategy']}” takes {ratio:,.{int(ratio < 10)}f}× the cycles"
    return f"“{best['strategy']}” wins in the model; {loser}"


def _bars(table: pd.DataFrame, subtitle: str) -> Any:
    table = table.assign(sectors=table.filter(regex="_sectors$").sum(axis="columns"))
    shown = [name for name in _AXES if name in table and table[name].notna().any()]
    if "stack_depth" in shown:
        shown.remove("warp_instructions")
    panels = [_panel(table, name, _WIDTH // len(shown), name == shown[0]) for name in shown]
    return alt.hconcat(*panels, spacing=12, title=alt.Title(_finding(table), subtitle=subtitle))


def _panel(table: pd.DataFrame, name: str, width: int, named: bool) -> Any:
    """Bars; or for times, which differ by orders of magnitude, dots on a logarithmic scale."""
    (title, number), order = _AXES[name], table["strategy"].tolist()
    values = table[name].astype(float)
    least, most = values.min(), values.max()
    is_time = name in ("model_cycles", "gpu_ms") and least > 0
    ticks = alt.Axis(labelExpr="format(datum.value, '~s')", tickCount=3)
    # The margin on the right leaves room for the last label.
    if is_time:
        low, high = least / 2, most * (4 * most / least) ** 0.35
        scale, title = alt.Scale(type="log", domain=[low, high], nice=False), f"{title}, log scale"
        steps = (1, 3) if high < 100 * low else (1,)
        round_numbers = [step * 10.0**power for power in range(-4, 12) for step in steps]
        ticks["values"] = [tick for tick in round_numbers if low <= tick <= high]
        ticks["tickCount"] = 20  # else Vega drops some of those
    else:
        scale = alt.Scale(domain=[0, 1.3 * (most or 1)], nice=False)
    base = alt.Chart(pd.DataFrame({"strategy": order, name: values.to_numpy()})).encode(
        alt.X(f"{name}:Q", title=title, scale=scale, axis=ticks),
        alt.Y("strategy:N", sort=order, title=None, axis=alt.Axis() if named else None),
    )
    marks = base.mark_circle(size=130, opacity=1) if is_time else base.mark_bar()
    colour = alt.Color("strategy:N", scale=colours.strategies(order), legend=None)
    labels = base.mark_text(align="left", dx=9 if is_time else 3)
    chart = marks.encode(colour) + labels.encode(alt.Text(f"{name}:Q", format=number))
    return chart.properties(width=width, height=24 * len(order))


def _setting(run: Any) -> str:
    return (
        f"{run['data']} ({run['points']:,} items), fan-out {run['fanout']}, {run['order']} queries"
    )


def sharing(table: pd.DataFrame) -> Any:
    run = table.iloc[0]
    windows = f"{run['queries']:,} windows of {run['window']:g}%"
    hits = f"{run['hits'] / run['queries']:,.1f} hits each"
    return _bars(table, f"{_setting(run)}: {windows}, {hits}; stacks in {run['placement']} memory")


def workloads(table: pd.DataFrame) -> Any:
    run = table.iloc[0]
    captions = {
        "nearest": f"The 4 nearest airports to each of {run['tasks']:,} points",
        "barnes-hut": f"Barnes-Hut forces on {run['tasks']:,} clustered bodies",
        "n-queens": f"N-Queens on a board of {run['queens']} × {run['queens']}",
    }
    parts = table.groupby("workload", sort=False)
    rows = [_bars(part, captions[str(name)]) for name, part in parts]
    return alt.vconcat(*rows, spacing=24).resolve_scale(color="independent")


def winners(table: pd.DataFrame) -> Any:
    ranked = _rivals(table).groupby(["window", "queries"])
    cells = ranked.agg(strategy=("strategy", "first"), lead=("slowdown", lambda x: x.iloc[1]))
    cells["label"] = cells["strategy"] + cells["lead"].map("\n{:.2f}×".format)
    wins = cells["strategy"].value_counts()
    base = alt.Chart(cells.reset_index()).encode(
        alt.X("queries:O", title="Queries", axis=alt.Axis(labelAngle=0, format=",")),
        alt.Y("window:O", title="Side of a window, % of the map", sort="descending"),
    )
    colour = alt.Color("strategy:N", scale=colours.strategies(wins.index), title="Fewest cycles")
    tiles = base.mark_rect(stroke="white", strokeWidth=2, fillOpacity=0.6).encode(colour)
    labels = base.mark_text(lineBreak="\n", dy=-6).encode(text="label:N")
    title = alt.Title(
        f"“{wins.index[0]}” wins {wins.iloc[0]} of {len(cells)} cells in the model",
        subtitle=[
            _setting(table.iloc[0]),
            "The factor is the runner-up's cycles over the winner's",
            f"Blank cells would have more than {table['most_hits'].iloc[0]:,} hits",
        ],
    )
    return (tiles + labels).properties(title=title, width=alt.Step(90), height=alt.Step(42))


def compare_stacks(run: Callable[..., Any], *, seed: int = 0) -> Explorer:
    """The cost of a recursion under each strategy, whose answers must agree.

    `run` takes the keywords `stack`, `mode` and `placement`, and passes them on to `Recursion.run`.
    """

    def compute(values: dict[str, Any]) -> pd.DataFrame:
        return strategies.compare(run, strategies.chosen(**values, skips=False), seed)

    return Explorer(
        (strategies.PLACEMENT, strategies.RIVALS),
        compute,
        lambda table, values: _bars(table, f"Stacks in {values['placement']} memory"),
    )
