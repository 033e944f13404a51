"""`gpulab reproduce`: the papers' claims beside ours, as one HTML file that needs no network."""

import base64
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import vl_convert

from gpulab.experiments import published, registry, reproducing, storage
from gpulab.experiments.reproducing import Recording, Result, Run
from gpulab.ui import views

_VERDICTS = {
    "holds": "Our value is within a tolerance that was set before the first run.",
    "differs": "It is not. That is a finding, and any note says what is known about it.",
    "needs a GPU": "The claim is about time, hardware or the paper's size; this run cannot tell.",
    "left out": "gpulab does not check it, or not at this scale; the row gives the reason.",
    "failed": "The experiment ended with an error.",
}
_RELATIONS = {"at least": "≥ ", "at most": "≤ "}
_MOST_ROWS = 200


def write(names: Sequence[str], folder: Path, scale: str, seed: int) -> bool:
    """Rerun the experiments and write `folder`/report.html. Returns whether all of them ran."""
    chosen, start = reproducing.select(names), time.monotonic()
    recordings = reproducing.recordings()  # a damaged one must show before the long run
    width = max((len(experiment.name) for experiment in chosen), default=0)

    def announce(result: Result) -> None:
        counts = result.claims["verdict"].value_counts()
        verdicts = ", ".join(f"{counts[one]} {one}" for one in _VERDICTS if one in counts)
        state = f"FAILED  {result.error}" if result.error else verdicts or "no claims"
        print(
            f"{time.monotonic() - start:5.0f} s  {result.experiment.name:{width}}  {state}",
            flush=True,
        )

    run = reproducing.reproduce(chosen, folder, scale, seed, announce)
    storage.replace(folder / "report.html", to_html(run, recordings))
    print(folder / "report.html")
    return not any(result.error for result in run.results)


def to_html(run: Run, recordings: Sequence[Recording]) -> str:
    by_paper: dict[str, list[Result]] = {}
    for paper in [*published.PAPERS, None]:
        if results := [one for one in run.results if one.experiment.paper == paper]:
            by_paper[paper or "other"] = results
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>gpulab: the papers, rerun</title><style>{style}</style></head><body>",
            "<h1>The papers, rerun</h1>",
            _kind_of_figures(run.description),
            _summary(by_paper),
            _download("claims", reproducing.all_claims(run)),
            *(_paper(paper, results) for paper, results in by_paper.items()),
            '<h2 id="measured">Measured on GPUs</h2>',
            *(map(_recording, recordings) if recordings else ["<p>No run is recorded.</p>"]),
            f'<h2 id="run">This run</h2>{_description(run.description)}</body></html>\n',
        ]
    )


def _kind_of_figures(description: Mapping[str, object]) -> str:
    times = "Nothing in it ran on a GPU, so it has no times."
    if description["device"] == "cuda":
        times = "Times were measured on that GPU."
    return (
        f'<p><a href="#run">This run</a> used {_text(description["hardware"])}, at the scale '
        f"<i>{_text(description['scale'])}</i> with seed {_text(description['seed'])}. {times} "
        "Counters come from the emulator and are exact for the PTX; hit rates, DRAM bytes and "
        "cycles are modelled.</p>"
    )


def _title(paper: str) -> str:
    authors = published.PAPERS.get(paper)
    return escape(f"{paper}: {authors}") if authors else "Other experiments"


def _summary(by_paper: Mapping[str, list[Result]]) -> str:
    found = {
        paper: [verdict for result in results for verdict in result.claims["verdict"]]
        for paper, results in by_paper.items()
    }
    verdicts = [v for v in _VERDICTS if v != "failed" or any(v in one for one in found.values())]
    rows = [
        f'<td><a href="#{paper}">{_title(paper)}</a></td>'
        + "".join(_number(str(of_paper.count(verdict) or "")) for verdict in verdicts)
        for paper, of_paper in found.items()
        if of_paper
    ]
    meanings = [f"<td>{_badge(verdict)}</td><td>{_VERDICTS[verdict]}</td>" for verdict in verdicts]
    return _table(["Claims by paper", *map(_badge, verdicts)], rows) + _table([], meanings)


def _paper(paper: str, results: list[Result]) -> str:
    parts = [f'<h2 id="{paper}">{_title(paper)}</h2>']
    for result in results:
        experiment = result.experiment
        parts.append(f"<h3>{escape(experiment.name)}</h3><p>{escape(experiment.summary)}</p>")
        if result.table is None:
            parts.append(f'<pre class="failed">{_text(result.error)}</pre>')
        else:
            parts += [_figure(result.table), _download(experiment.name, result.table)]
        parts.append(_claims(result.claims))
    return "\n".join(parts)


def _claims(claims: pd.DataFrame) -> str:
    rows, note_above = [], ""
    for claim in claims.to_dict("records"):
        own = re.sub(r"`([^`]+)`", r"<code>\1</code>", _text(claim["note"]))
        note, note_above = "Same note as above." if own and own == note_above else own, own
        target = _RELATIONS.get(_text(claim["relation"]), "") + _text(claim["published"])
        rows.append(
            f"<td>{_text(claim['source'])}</td>"
            f"<td>{_text(claim['claim'])}<small>{note}</small></td>"
            + "".join(map(_number, [target, _text(claim["tolerance"]), _text(claim["ours"])]))
            + f"<td>{_badge(claim['verdict'])}</td>"
        )
    head = ["Source", "Claim", "Published", "Tolerance", "Ours", "Verdict"]
    return _table(head, rows, "claims") if rows else ""


def _figure(table: pd.DataFrame) -> str:
    try:
        svg = vl_convert.vegalite_to_svg(views.chart(table).to_dict(validate=False))
    except Exception as error:  # the numbers are worth having without their picture
        return f'<pre class="failed">No chart. {type(error).__name__}: {_text(error)}</pre>'
    name = _text(table["experiment"].iloc[0])
    return f'<img alt="The chart of {name}" src="{_embedded(svg, "image/svg+xml")}">'


def _download(name: str, table: pd.DataFrame) -> str:
    file, address = escape(f"{name}.csv"), _embedded(storage.to_csv(table), "text/csv")
    return f'<p><a download="{file}" href="{address}">{file}</a>, {len(table):,} rows</p>'


def _recording(recording: Recording) -> str:
    parts = [f"<h3>{_text(recording.description['hardware'])}</h3>"]
    parts.append(
        _description({"folder": f"data/measured/{recording.name}"} | recording.description)
    )
    for name, table in recording.tables.items():
        if name == reproducing.CLAIMS:
            parts.append(_claims(table))
        elif name in registry.names():
            parts.append(_figure(table))
        else:
            shown = table.head(_MOST_ROWS).itertuples(index=False)
            rows = ["".join(f"<td>{_text(cell)}</td>" for cell in row) for row in shown]
            parts.append(_table(map(_text, table.columns), rows))
        parts.append(_download(name, table))
    return "\n".join(parts)


def _description(description: Mapping[str, object]) -> str:
    facts = {key: value for key, value in description.items() if key != "format_version"}
    return _table([], [f"<th>{_text(k)}</th><td>{escape(str(v))}</td>" for k, v in facts.items()])


def _table(head: Iterable[str], rows: Iterable[str], kind: str = "") -> str:
    heading = "".join(f"<th>{title}</th>" for title in head)
    body = "".join(f"<tr>{row}</tr>" for row in [heading, *rows] if row)
    return f'<div class="wide"><table class="{kind}">{body}</table></div>'


def _badge(verdict: str) -> str:
    return f'<span class="verdict {_text(verdict).replace(" ", "-")}">{_text(verdict)}</span>'


def _number(text: str) -> str:
    return f'<td class="number">{text}</td>'


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return escape(str(value))


def _embedded(text: str, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"
