"""Experiments on traversal stacks."""
