"""One look for every chart."""

from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, VERMILION, YELLOW, BLACK = "#56B4E9", "#D55E00", "#F0E442", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW, BLACK]
GREY = "#999999"

# An opaque background keeps a chart readable in JupyterLab's dark theme too. That theme turns
# titles, labels and axes white unless their colours are given.
CONFIG: dict[str, Any] = {
    "background": "white",
    "padding": 12,
    "view": {"continuousWidth": 400, "continuousHeight": 260, "stroke": None},
    "style": {"guide-label": {"fill": BLACK}, "guide-title": {"fill": BLACK}},
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "color": BLACK,
        "subtitleColor": "#555555",
        "offset": 10,
    },
    "axis": {
        "gridColor": "#eeeeee",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelFontSize": 11,
        "titleFontWeight": "normal",
    },
    "legend": {"labelFontSize": 11, "titleFontWeight": "normal", "labelLimit": 260},
    "header": {"labelFontSize": 12, "titleFontWeight": "normal"},
    "mark": {"color": BLUE},
    "text": {"color": BLACK},
    "range": {"category": PALETTE, "heatmap": {"scheme": "viridis"}},
}


def colour_scale(names: Iterable[str], colours: Mapping[str, str]) -> alt.Scale:
    """A scale for these names in the order given, whose colours do not depend on who is present."""
    domain = list(dict.fromkeys(names))
    return alt.Scale(domain=domain, range=[colours[name] for name in domain])
