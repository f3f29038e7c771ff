"""The methods that every kind of classifier has, built on its one loop over texts."""

import difflib
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.base import BaseModel
from lexloom.models.labelling.decisions import choose, one_label, several_labels
from lexloom.models.labelling.labels import Label, listing, sample_weights
from lexloom.models.labelling.scores import ClassifierScores, evaluate_texts
from lexloom.models.protocols import Labeller, Predictions
from lexloom.models.scikit_learn import text_tags
from lexloom.options import Rule, whole_number
from lexloom.text.inputs import check_text
from lexloom.vectors import WordVectors


class LabellingModel(BaseModel, Labeller):
    """A kind gives `classes_`, `multi_label_`, `threshold_` and `map_verdicts`."""

    _indicator = False  # Whether `predict` gives an indicator matrix.

    @property
    def vectors(self) -> WordVectors:
        vectors = super().vectors
        vectors.supervised = True
        return vectors

    def _probabilities_of(self, text: str) -> np.ndarray:
        """For one checked text. A kind may have a quicker way."""
        return self.predict_proba([text])[0]

    def _joined(
        self, texts: Iterable[str], use: Callable[[Predictions], np.ndarray], empty: np.ndarray
    ) -> np.ndarray:
        parts = self.map_verdicts(texts, use)
        return parts[0] if len(parts) == 1 else np.concatenate([empty, *parts])

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        empty = np.zeros((0, len(self.classes_)), np.float32)
        return self._joined(texts, lambda block: block.probabilities, empty)

    def predict(self, texts: Iterable[str], threshold: float | None = None) -> Any:
        """An array of labels, with None where the likeliest is below `threshold`, or `floor_`.

        A multi-label model gives a list for each text, likeliest first. Without `threshold`, that
        is the likeliest label, unless it is below `floor_`, and any that reaches `threshold_`.
        """
        if threshold is not None:
            threshold = Rule(float, 0, 1).check("threshold", threshold)
        if self._indicator:
            none = np.zeros((0, len(self.classes_)), bool)
            chosen = self._joined(texts, lambda block: choose(self, block, threshold), none)
            return chosen.astype(int)
        if self.multi_label_:
            parts = self.map_verdicts(
                texts, lambda block: next(several_labels(self, block, threshold))
            )
            return list(chain.from_iterable(parts))
        empty = self.classes_[:0]
        return self._joined(texts, lambda block: one_label(self, block, threshold), empty)

    def classify(self, text: str, k: int = 1) -> list[tuple[Label, float]]:
        """One text's `k` likeliest labels, with their probabilities."""
        classes, probabilities = self.classes_, self._probabilities_of(check_text(text))
        if whole_number("k", k) == 1:
            best = probabilities.argmax()
            return [(classes.item(best), probabilities.item(best))]
        order = (-probabilities).argsort(kind="stable")[:k].tolist()
        return [(classes.item(label), probabilities.item(label)) for label in order]

    def known_words(self, texts: Iterable[str]) -> np.ndarray:
        """How many words of each text the model knows."""
        return self._joined(texts, lambda block: block.known_words, np.zeros(0, np.int32))

    def label_index(self, label: Label) -> int:
        """The label's place in `classes_`."""
        classes = self.classes_.tolist()
        if str(label) not in (names := list(map(str, classes))):
            close = difflib.get_close_matches(str(label), names) if len(names) > 5 else []
            hint = f"Close to it: {listing(close)}" if close else f"It has {listing(classes)}"
            raise LexloomError(f"The model has no label {label!r}. {hint}.")
        return names.index(str(label))

    def evaluate(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        precision: float | None = None,
        label: Label | None = None,
    ) -> ClassifierScores:
        """With `precision`, also the `threshold` that gives it, for all answers or one `label`."""
        return evaluate_texts(self, texts, labels, precision, label)[0]

    def score(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        sample_weight: Iterable[float] | None = None,
    ) -> float:
        """The accuracy."""
        _, outcomes = evaluate_texts(self, texts, labels)
        weights = sample_weights(sample_weight, len(outcomes.exact))
        return float(np.average(outcomes.exact, weights=weights))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        return text_tags("classifier", classifier_tags=ClassifierTags(multi_label=True))
