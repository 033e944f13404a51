"""Experiments on virtual calls."""
