"""Pictures of the object heap and of compaction."""

from gpulab.ui.heap.merging import watch_compaction
from gpulab.ui.heap.sea import layout_picture, play_wator

__all__ = ["layout_picture", "play_wator", "watch_compaction"]
