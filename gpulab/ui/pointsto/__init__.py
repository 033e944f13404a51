"""The viewers of 07-pointsto."""

from gpulab.ui.pointsto.stepping import round_viewer
from gpulab.ui.pointsto.union import union_viewer

__all__ = ["round_viewer", "union_viewer"]
