"""Internal: kernels that several systems need."""

from gpulab.primitives.elementwise import for_each
from gpulab.primitives.scan import exclusive_sum
from gpulab.primitives.sorting import sort

__all__ = ["exclusive_sum", "for_each", "sort"]
