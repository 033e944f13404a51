"""The experiments on shuffle synthesis."""
