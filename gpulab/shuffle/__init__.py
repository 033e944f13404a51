"""Shuffle synthesis: prove that a nearby lane has loaded a value, and take it from there.

After Matsumura, Garcia De Gonzalo and Peña (CC 2023).
"""

from gpulab.shuffle.optimizer import Result, optimize
from gpulab.shuffle.tuning import Tuning, tune

__all__ = ["Result", "Tuning", "optimize", "tune"]
