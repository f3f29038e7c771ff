"""From probabilities to the labels that are predicted."""

from itertools import pairwise
from typing import Any

import numpy as np


def choose(chances: np.ndarray, threshold: float | None) -> np.ndarray:
    """Which labels are predicted: the likeliest, and with a threshold all others that reach it."""
    chosen = chances >= (np.inf if threshold is None else threshold)
    chosen[np.arange(len(chances)), chances.argmax(axis=1)] = True
    return chosen


def one_label(chances: np.ndarray, classes: np.ndarray, threshold: float | None) -> np.ndarray:
    """Each text's likeliest label, or None where that is below `threshold`."""
    # NumPy's argmax is slow along rows as short as two.
    two = chances.shape[1] == 2
    labels = classes.take(chances[:, 1] > chances[:, 0] if two else chances.argmax(axis=1))
    if threshold is None:
        return labels
    return np.where(chances.max(axis=1) < threshold, np.array(None), labels.astype(object))


def several_labels(
    chances: np.ndarray, classes: np.ndarray, threshold: float | None, default: float | None
) -> list[list[list[Any]]]:
    """Each text's labels, likeliest first, and then each text's probabilities of them."""
    chosen = choose(chances, default) if threshold is None else chances >= threshold
    owners, labels = np.nonzero(chosen)
    order = np.lexsort([-chances[owners, labels], owners])
    offsets = list(pairwise(owners.searchsorted(np.arange(len(chances) + 1)).tolist()))
    columns = classes[labels[order]].tolist(), chances[owners, labels][order].tolist()
    return [[column[start:stop] for start, stop in offsets] for column in columns]
