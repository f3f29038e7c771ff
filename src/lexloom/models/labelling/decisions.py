"""From probabilities to the labels that are predicted."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lexloom.models.protocols import Labeller, Predictions
from lexloom.runtime.kernel import kernel

NO_THRESHOLD = -1.0


class DecisionRule(NamedTuple):
    """How a model chooses labels when it is given no threshold."""

    multi_label: bool
    floor: float  # For the likeliest label, or NO_THRESHOLD.
    threshold: float  # For any label.

    @classmethod
    def of(cls, model: Labeller) -> "DecisionRule":
        if (threshold := model.threshold_) is None:
            return cls(model.multi_label_, NO_THRESHOLD, np.inf)
        for_any = float(threshold) if model.multi_label_ else np.inf
        return cls(model.multi_label_, float(model.floor_ or NO_THRESHOLD), for_any)


@kernel
def mark_chosen(
    rule: DecisionRule,
    probabilities: np.ndarray,
    has_features: np.ndarray,
    chosen: np.ndarray,
    threshold: float,
) -> None:
    """`chosen` and `probabilities` are (texts, labels)."""
    floor, for_any = rule.floor, rule.threshold
    if threshold != NO_THRESHOLD:
        floor, for_any = threshold, threshold if rule.multi_label else np.inf
    for text in range(len(chosen)):
        row, best, known = probabilities[text], 0, has_features[text]
        top = row[0]
        for label in range(len(row)):
            chosen[text, label] = known & (row[label] >= for_any)
            if row[label] > top:
                best, top = label, row[label]
        chosen[text, best] |= floor == NO_THRESHOLD or (known and top >= floor)


def choose(model: Labeller, predictions: Predictions, threshold: float | None = None) -> np.ndarray:
    """Whether each text is given each label, as in `model.predict(texts, threshold)`."""
    probabilities = np.ascontiguousarray(predictions.probabilities)
    chosen = np.empty(probabilities.shape, bool)
    given = NO_THRESHOLD if threshold is None else float(threshold)
    mark_chosen(DecisionRule.of(model), probabilities, predictions.has_features, chosen, given)
    return chosen


def passes(predictions: Predictions, threshold: float) -> np.ndarray:
    """Whether each label of each text reaches the threshold, be it the likeliest or not."""
    reached = predictions.probabilities.astype(float) >= threshold
    return reached & predictions.has_features[:, None]


def one_label(
    model: Labeller, predictions: Predictions, threshold: float | None = None
) -> np.ndarray:
    """Each text's likeliest label, or None where that is below `threshold` or the model's own."""
    labels = model.classes_.take(predictions.probabilities.argmax(axis=1))
    if threshold is None and not model.floor_:
        return labels
    passed = choose(model, predictions, threshold).any(axis=1)
    return np.where(passed, labels.astype(object), np.array(None))


def several_labels(
    model: Labeller, predictions: Predictions, threshold: float | None
) -> Iterator[list[list[Any]]]:
    """Yields each text's labels, likeliest first, and then, if asked, their probabilities."""
    places = np.flatnonzero(choose(model, predictions, threshold))
    owners, labels = np.divmod(places, len(model.classes_))
    probabilities = predictions.probabilities.take(places)
    order = np.lexsort([-probabilities, owners])
    offsets = owners.searchsorted(np.arange(len(predictions.has_features) + 1))
    for values in model.classes_[labels[order]], probabilities[order]:
        flat = values.tolist()
        yield [flat[start:stop] for start, stop in pairwise(offsets.tolist())]


def predicted(
    model: Labeller, predictions: Predictions, threshold: float | None
) -> Sequence[list[Any]]:
    """The labels that `predict` gives, and their probabilities: lists from a multi-label model."""
    if model.multi_label_:
        return list(several_labels(model, predictions, threshold))
    labels = one_label(model, predictions, threshold)
    return labels.tolist(), predictions.probabilities.max(axis=1).tolist()
