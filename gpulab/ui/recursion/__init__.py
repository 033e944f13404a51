"""Pictures of trees and stacks."""

from gpulab.ui.recursion.costs import compare_stacks
from gpulab.ui.recursion.maps import query_map
from gpulab.ui.recursion.stepping import stack_viewer

__all__ = ["compare_stacks", "query_map", "stack_viewer"]
