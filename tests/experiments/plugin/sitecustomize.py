"""Registers the experiment "fragile" in every process that has this folder on its path."""

import sys

import fragile

from gpulab.experiments import registry

sys.modules["gpulab.experiments.fragile"] = fragile
registry.MODULES["fragile"] = "fragile"
