"""Runs a step function under any strategy. Internal; `Recursion` is its public face."""
