"""Atomic writes, the model file, and reading its older formats."""
