"""Experiments: parameters in, a tidy DataFrame out."""

from gpulab.experiments.registry import names
from gpulab.experiments.running import run, verdicts
from gpulab.experiments.sweeping import sweep

__all__ = ["names", "run", "sweep", "verdicts"]
