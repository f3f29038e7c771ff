"""From probabilities to the labels that are predicted."""

from itertools import pairwise
from typing import Any

import numpy as np


def choose(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """Which labels are predicted: the likeliest, and with a threshold all others that reach it."""
    chosen = probabilities >= (np.inf if threshold is None else threshold)
    chosen[np.arange(len(probabilities)), probabilities.argmax(axis=1)] = True
    return chosen


def one_label(
    probabilities: np.ndarray, classes: np.ndarray, threshold: float | None
) -> np.ndarray:
    """Each text's likeliest label, or None where that is below `threshold`."""
    # NumPy's argmax is slow along rows as short as two.
    two = probabilities.shape[1] == 2
    labels = classes.take(
        probabilities[:, 1] > probabilities[:, 0] if two else probabilities.argmax(axis=1)
    )
    if threshold is None:
        return labels
    return np.where(probabilities.max(axis=1) < threshold, np.array(None), labels.astype(object))


def several_labels(
    probabilities: np.ndarray, classes: np.ndarray, threshold: float | None, default: float | None
) -> list[list[list[Any]]]:
    """Each text's labels, likeliest first, and then each text's probabilities of them."""
    chosen = choose(probabilities, default) if threshold is None else probabilities >= threshold
    owners, labels = np.nonzero(chosen)
    order = np.lexsort([-probabilities[owners, labels], owners])
    offsets = list(pairwise(owners.searchsorted(np.arange(len(probabilities) + 1)).tolist()))
    columns = classes[labels[order]].tolist(), probabilities[owners, labels][order].tolist()
    return [[column[start:stop] for start, stop in offsets] for column in columns]
