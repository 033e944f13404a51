"""From a kernel in PTX to a program: a table of ops, each with its handler and its operands."""

from gpulab.emulator.lowering.emit import lower
from gpulab.emulator.lowering.expand import Linkage
from gpulab.emulator.lowering.program import Program, Variant

__all__ = ["Linkage", "Program", "Variant", "lower"]
