"""The scheduler, the memory system and the checks: Python that Numba compiles to machine code.

Importing a module of this package compiles it, so only `build` does, in a process of its own.
"""
