"""The class that `parameters.py` gives to a model's options."""

from click import Option as Setting

__all__ = ["Setting"]
