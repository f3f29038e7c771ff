"""How often each given label was taken for each other one."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lexloom.datasets.summary import counted
from lexloom.models.labelling.scores import Outcomes
from lexloom.viz.style import visible

# The most labels whose names can still be read along the side of a square that fits a screen.
MAX_MATRIX_LABELS = 80
# Up to this many labels keep the model's order, in which a reader can find them at a glance.
_FEW_LABELS = 8
_ALSO_GIVEN = "another of its labels"


@dataclass(frozen=True)
class Confusion:
    """`counts[given, predicted]`. A row adds up to all the texts that have its label."""

    labels: list[str]
    columns: list[str]  # The labels, then any column that stands for several.
    counts: NDArray[np.int64]
    left_out: int

    @property
    def right(self) -> NDArray[np.bool_]:
        """Which cells hold no mistakes."""
        right = np.eye(*self.counts.shape, dtype=np.bool_)
        right[:, len(self.labels) :] = [name == _ALSO_GIVEN for name in self.columns[len(right) :]]
        return right

    def short_names(self, limit: int) -> list[str]:
        """The columns' names. A long one loses its middle, as related labels begin alike."""
        names, start = list(map(visible, self.columns)), limit // 3
        return [f"{n[:start]}…{n[start + 1 - limit :]}" if len(n) > limit else n for n in names]

    @property
    def shades(self) -> NDArray[np.float64]:
        """From 0 to 1, by share of the row. The root keeps a single mistake in a row visible."""
        return np.sqrt(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))


def confusion_of(outcomes: Outcomes) -> Confusion:
    """A text counts once for each label that it was given."""
    truth, given = outcomes.truth, outcomes.truth.ids
    predicted, wrong = outcomes.predicted[truth.owners], ~outcomes.right[truth.owners]
    mistakes = Counter([*given[wrong].tolist(), *predicted[wrong].tolist()])
    present = np.union1d(given, predicted).tolist()
    shown = sorted(sorted(present, key=lambda label: -mistakes[label])[:MAX_MATRIX_LABELS])

    size, left_out = len(shown), len(present) - len(shown)
    places = np.full(len(truth.classes), size)
    places[shown] = np.arange(size)
    matrix = np.zeros((size + 1, size + 2), np.int64)
    column_of = np.where(wrong | (given == predicted), places[predicted], size + 1)
    np.add.at(matrix, (places[given], column_of), 1)
    order = _cluster_order(matrix[:size, :size])
    names = [str(truth.classes[shown[place]]) for place in order]
    others = {size: counted(left_out, "other label(s)")} if left_out else {}
    others |= {size + 1: _ALSO_GIVEN} if matrix[:size, size + 1].any() else {}
    counts = matrix[np.ix_(order, [*order, *others])]
    return Confusion(names, [*names, *others.values()], counts, left_out)


def _cluster_order(counts: NDArray[np.int64]) -> list[int]:
    """An order in which labels that are taken for each other are neighbours."""
    if len(counts) <= _FEW_LABELS:
        return list(range(len(counts)))
    from scipy.cluster.hierarchy import leaves_list, linkage

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    distances = 2 - (shares + shares.T)[np.triu_indices(len(counts), 1)]
    return leaves_list(linkage(distances, "average", optimal_ordering=True)).tolist()
