"""Chooses the texts of a pool that are most worth labelling."""
