"""Ragged arrays: list i is `values[offsets[i] : offsets[i + 1]]`."""

import numpy as np


def pick(
    values: np.ndarray, offsets: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen lists, as values and offsets."""
    starts, picked = offsets[chosen], np.zeros(len(chosen) + 1, np.int64)
    sizes = offsets[chosen + 1] - starts
    sizes.cumsum(out=picked[1:])
    return values.take(np.repeat(starts - picked[:-1], sizes) + np.arange(picked[-1])), picked
