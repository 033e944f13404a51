"""Exercises in which the reader writes CUDA, graded on answers and on counters."""

from gpulab.experiments.exercises.catalogue import grade, names

__all__ = ["grade", "names"]
