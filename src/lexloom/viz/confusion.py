"""How often each given label was taken for each other one."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lexloom.models.labelling.scores import Outcomes

# The most labels whose names can still be read along the side of a square that fits a screen.
MAX_MATRIX_LABELS = 80
# Up to this many labels keep the model's order, in which a reader can find them at a glance.
_FEW_LABELS = 8


@dataclass(frozen=True)
class Confusion:
    """`counts[given, predicted]`. If labels were left out, a last column stands for them all."""

    labels: list[str]
    counts: NDArray[np.int64]
    left_out: int

    @property
    def shades(self) -> NDArray[np.float64]:
        """From 0 to 1, by share of the row. The root keeps a single mistake in a row visible."""
        return np.sqrt(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))


def confusion_of(outcomes: Outcomes) -> Confusion:
    """A right text counts once, on the diagonal. A wrong one counts for each given label."""
    truth, owners = outcomes.truth, outcomes.truth.owners
    predicted = outcomes.predicted[owners]
    counts = ~outcomes.right[owners] | (truth.ids == predicted)
    given, predicted = truth.ids[counts], predicted[counts]
    wrong = given != predicted
    trouble = Counter([*given[wrong].tolist(), *predicted[wrong].tolist()])
    present = np.union1d(given, predicted).tolist()
    shown = sorted(sorted(present, key=lambda label: -trouble[label])[:MAX_MATRIX_LABELS])

    size, left_out = len(shown), len(present) - len(shown)
    places = np.full(len(truth.classes), size)
    places[shown] = np.arange(size)
    matrix = np.zeros((size + 1, size + 1), np.int64)
    np.add.at(matrix, (places[given], places[predicted]), 1)
    order = _confused_together(matrix[:size, :size])
    columns = [*order, size] if left_out else order
    names = [str(truth.classes[shown[place]]) for place in order]
    return Confusion(names, matrix[np.ix_(order, columns)], left_out)


def _confused_together(counts: NDArray[np.int64]) -> list[int]:
    """An order in which labels that are taken for each other are neighbours."""
    if len(counts) <= _FEW_LABELS:
        return list(range(len(counts)))
    from scipy.cluster.hierarchy import leaves_list, linkage

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    distances = 2 - (shares + shares.T)[np.triu_indices(len(counts), 1)]
    return leaves_list(linkage(distances, "average", optimal_ordering=True)).tolist()
