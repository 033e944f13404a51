"""Charts and widgets for notebooks. Importing this makes Altair's charts work offline."""

from gpulab.ui import rendering
from gpulab.ui.listing import source
from gpulab.ui.views import chart, explore, run

__all__ = ["chart", "explore", "run", "source"]

rendering.enable()
