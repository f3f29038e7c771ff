"""From probabilities to the labels that are predicted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lexloom.models.protocols import Labeller, Predictions


def passes(predictions: Predictions, threshold: float) -> np.ndarray:
    """Whether each label of each text reaches the threshold. None does where nothing is known."""
    # In float64, so that this agrees with a comparison of the probabilities as they are written.
    return (predictions.probabilities >= np.float64(threshold)) & predictions.has_features[:, None]


def choose(model: Labeller, predictions: Predictions, threshold: float | None = None) -> np.ndarray:
    """Whether each text is given each label, as in `model.predict(texts, threshold)`."""
    probabilities = predictions.probabilities
    likeliest = np.zeros(probabilities.shape, bool)
    likeliest[np.arange(len(likeliest)), probabilities.argmax(axis=1)] = True
    if threshold is not None:
        passed = passes(predictions, threshold)
        return passed if model.multi_label_ else passed & likeliest
    if model.threshold_ is None:
        return likeliest
    if model.floor_:
        likeliest &= passes(predictions, model.floor_)
    return likeliest | passes(predictions, model.threshold_)


def one_label(
    model: Labeller, predictions: Predictions, threshold: float | None = None
) -> np.ndarray:
    """Each text's likeliest label, or None where that does not pass `threshold`."""
    probabilities = predictions.probabilities
    # NumPy's argmax is slow along rows as short as two.
    two = probabilities.shape[1] == 2
    labels = model.classes_.take(
        probabilities[:, 1] > probabilities[:, 0] if two else probabilities.argmax(axis=1)
    )
    if threshold is None:
        return labels
    passed = passes(predictions, threshold).any(axis=1)
    return np.where(passed, labels.astype(object), np.array(None))


def _ranked(
    model: Labeller, predictions: Predictions, threshold: float | None
) -> tuple[np.ndarray, ...]:
    """All texts' labels, each text's likeliest first; their probabilities; each text's offset."""
    places = np.flatnonzero(choose(model, predictions, threshold))
    owners, labels = np.divmod(places, len(model.classes_))
    probabilities = predictions.probabilities.take(places)
    order = np.lexsort([-probabilities, owners])
    offsets = owners.searchsorted(np.arange(len(predictions.has_features) + 1))
    return model.classes_[labels[order]], probabilities[order], offsets


def _lists(values: np.ndarray, offsets: np.ndarray) -> list[list[Any]]:
    flat = values.tolist()
    return [flat[start:stop] for start, stop in pairwise(offsets.tolist())]


def several_labels(
    model: Labeller, predictions: Predictions, threshold: float | None
) -> list[list[Any]]:
    """Each text's labels, likeliest first."""
    labels, _, offsets = _ranked(model, predictions, threshold)
    return _lists(labels, offsets)


def predicted(
    model: Labeller, predictions: Predictions, threshold: float | None
) -> Sequence[list[Any]]:
    """The labels that `predict` gives, and their probabilities: lists from a multi-label model."""
    if model.multi_label_:
        labels, probabilities, offsets = _ranked(model, predictions, threshold)
        return _lists(labels, offsets), _lists(probabilities, offsets)
    labels = one_label(model, predictions, threshold)
    return labels.tolist(), predictions.probabilities.max(axis=1).tolist()
