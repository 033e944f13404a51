"""What the workloads compute, to look at."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gpulab.ui import theme


def picture(pixels: NDArray[np.uint8]) -> Image.Image:
    """The result of `dispatch.ray_trace`, as an image that a notebook shows."""
    return Image.fromarray(pixels)


def road(history: NDArray[np.int32]) -> Any:
    """The result of `dispatch.traffic`: its first 256 cells and 64 steps."""
    steps, vehicles = np.nonzero(history[:65] < 256)
    kinds = np.where(vehicles % 4 == 3, "truck", "car")
    rows = pd.DataFrame({"step": steps, "cell": history[steps, vehicles], "vehicle": kinds})
    shown = rows.head(5000)  # the most that Altair embeds
    return (
        alt.Chart(shown, title="Queues form before the road works and the lights")
        .mark_square(size=10, opacity=1)
        .encode(
            alt.X("cell:Q", title="Cell; traffic runs to the right", scale=alt.Scale(nice=False)),
            alt.Y("step:Q", title="Step", scale=alt.Scale(reverse=True, nice=False)),
            alt.Color("vehicle:N", title=None, scale=alt.Scale(range=[theme.BLUE, theme.ORANGE])),
        )
        .properties(width=700, height=200)
    )
