"""Scoring and filtering corpora that are larger than memory, on one machine or many."""
