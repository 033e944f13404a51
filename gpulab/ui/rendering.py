"""Show Altair charts with no network, and with no kernel.

Altair's own renderers fetch scripts from the web, or emit a MIME type for Vega-Lite 6 that
JupyterLab does not know. Here a chart goes out twice: under the Vega-Lite 5 type, which
JupyterLab draws with its bundled copy, and as an image for static viewers. So charts must keep
to the features of Vega-Lite 5.6.
"""

import base64
import io
from typing import Any

import altair as alt
import vl_convert
from PIL import Image

from gpulab.ui import theme

VEGA_LITE = "application/vnd.vegalite.v5+json"
NOTHING = {"text/plain": ""}  # in place of an output that has served its purpose
_LARGEST_SVG = 40_000  # characters; a chart with many marks is smaller as a PNG


def live(spec: dict[str, Any]) -> dict[str, Any]:
    """The output that JupyterLab draws. It is quick to make, since it has no image."""
    return {VEGA_LITE: spec | {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}}


def with_image(spec: dict[str, Any], **_options: object) -> dict[str, Any]:
    output = live(spec)
    svg = vl_convert.vegalite_to_svg(output[VEGA_LITE])
    if len(svg) <= _LARGEST_SVG:
        return output | {"image/svg+xml": svg}
    return output | {"image/png": base64.b64encode(_png(svg)).decode()}


def _png(svg: str) -> bytes:
    """vl-convert hardly compresses: packed again, the same pixels take a seventh of the bytes."""
    packed = io.BytesIO()
    Image.open(io.BytesIO(vl_convert.svg_to_png(svg))).convert("RGB").save(packed, "PNG")
    return packed.getvalue()


def enable() -> None:
    """Make this renderer and gpulab's theme the ones that Altair uses."""
    alt.renderers.register("gpulab", with_image)
    alt.renderers.enable("gpulab")
    alt.theme.register("gpulab", enable=True)(lambda: {"config": theme.CONFIG})  # type: ignore[typeddict-item]
