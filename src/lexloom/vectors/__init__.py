"""Word vectors apart from the model that learned them, and their files."""

from lexloom.vectors.word_vectors import WordVectors

__all__ = ["WordVectors"]
