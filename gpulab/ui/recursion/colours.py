"""One colour for a strategy, and one for a level of the tree, wherever they appear."""

from collections.abc import Iterable

import altair as alt

from gpulab.ui import theme

_STRATEGIES = {
    "thread": theme.BLUE,
    "warp": theme.VERMILION,
    "warp packet": theme.ORANGE,
    "block": theme.GREEN,
    "block packet": theme.SKY,
    "recursive": theme.GREY,
    "stackless": theme.PURPLE,
    "persistent": theme.YELLOW,
    "auto": theme.BLACK,
}
_LEVELS = [theme.GREEN, theme.SKY, theme.BLUE, theme.PURPLE, theme.BLACK]


def strategies(names: Iterable[str]) -> alt.Scale:
    return theme.colour_scale(names, _STRATEGIES)


def levels(root: int) -> alt.Color:
    scale = alt.Scale(domain=list(range(1, root + 1)), range=_LEVELS)  # they repeat in a tall tree
    return alt.Color("level:O", scale=scale, title="Level")
