"""The experiments on points-to analysis."""
