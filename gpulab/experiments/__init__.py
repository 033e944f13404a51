"""Experiments: parameters in, a tidy DataFrame out."""

from gpulab.experiments.registry import names
from gpulab.experiments.running import run, verdicts

__all__ = ["names", "run", "verdicts"]
