"""A classifier's likeliest label for each text, beside the labels that the text was given."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.labels import Labels, read_labels
from lexloom.text.inputs import as_list, check_texts

# The most labels whose names can still be read along the side of a square that fits a screen.
MAX_MATRIX_LABELS = 80
_BLOCK_PROBABILITIES = 2**22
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


@dataclass(frozen=True)
class Outcomes:
    """Labels are numbers into `truth.classes`, which starts with the model's own."""

    truth: Labels
    predicted: NDArray[np.intp]
    confidence: NDArray[np.float32]
    right: NDArray[np.bool_]  # Whether the likeliest label is among those given.

    def given(self, row: int) -> list[int]:
        return self.truth.ids[self.truth.offsets[row] : self.truth.offsets[row + 1]].tolist()

    def mistakes(self) -> list[int]:
        """The rows that are wrong, the most confident first."""
        rows = np.flatnonzero(~self.right)
        return rows[np.argsort(-self.confidence[rows], kind="stable")].tolist()

    def confusion(self) -> Confusion:
        """A right text counts once, on the diagonal. A wrong one counts for each given label."""
        owners = self.truth.owners
        predicted = self.predicted[owners]
        counts = ~self.right[owners] | (self.truth.ids == predicted)
        given, predicted = self.truth.ids[counts], predicted[counts]
        wrong = given != predicted
        trouble = Counter([*given[wrong].tolist(), *predicted[wrong].tolist()])
        present = np.union1d(given, predicted).tolist()
        shown = sorted(sorted(present, key=lambda label: -trouble[label])[:MAX_MATRIX_LABELS])

        size, left_out = len(shown), len(present) - len(shown)
        places = np.full(len(self.truth.classes), size)
        places[shown] = np.arange(size)
        matrix = np.zeros((size + 1, size + 1), np.int64)
        np.add.at(matrix, (places[given], places[predicted]), 1)
        order = _confused_together(matrix[:size, :size])
        columns = [*order, size] if left_out else order
        names = [str(self.truth.classes[shown[place]]) for place in order]
        return Confusion(names, matrix[np.ix_(order, columns)], left_out)


def find_outcomes(model: TextClassifier, texts: Iterable[str], labels: Iterable[Any]) -> Outcomes:
    if not isinstance(model, TextClassifier):
        raise LexloomError(f"This needs a TextClassifier, not {type(model).__name__}.")
    classes, texts = model.info()["labels"], as_list(texts, "texts")
    check_texts(texts)
    if not texts:
        raise LexloomError("There is nothing to evaluate: the data is empty.")
    truth = read_labels(labels, len(texts)).matched_to(classes)
    predicted, confidence = np.empty(len(texts), np.intp), np.empty(len(texts), np.float32)
    step = _BLOCK_PROBABILITIES // len(classes)
    for start in range(0, len(texts), step):
        block = slice(start, start + step)
        probabilities = model.predict_proba(texts[block])
        predicted[block], confidence[block] = (
            probabilities.argmax(axis=1),
            probabilities.max(axis=1),
        )
    right, owners = np.zeros(len(texts), np.bool_), truth.owners
    right[owners[truth.ids == predicted[owners]]] = True
    return Outcomes(truth, predicted, confidence, right)


def _confused_together(counts: NDArray[np.int64]) -> list[int]:
    """An order in which labels that are taken for each other are neighbours."""
    if len(counts) <= _FEW_LABELS:
        return list(range(len(counts)))
    from scipy.cluster.hierarchy import leaves_list, linkage

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    distances = 2 - (shares + shares.T)[np.triu_indices(len(counts), 1)]
    return leaves_list(linkage(distances, "average", optimal_ordering=True)).tolist()
