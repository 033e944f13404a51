"""Pictures of virtual calls."""

from gpulab.ui.dispatch.following import follow_a_call
from gpulab.ui.dispatch.pictures import picture, road

__all__ = ["follow_a_call", "picture", "road"]
