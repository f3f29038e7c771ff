"""How much each feature counts: more if it is rare, and more if it tells the labels apart."""

import numpy as np

from lexloom.models.classifier import defaults
from lexloom.models.classifier.data import TrainingData
from lexloom.models.classifier.examples import count_labels, label_divergence
from lexloom.runtime.threads import run_tasks, spans

_DOUBT = 20.0  # Texts that it takes before a word's own labels count for more than the usual ones.


class FeatureCounts:
    """For each feature, the texts that hold it: in all, and by label."""

    def __init__(self, data: TrainingData, longest: int, threads: int) -> None:
        self._data, self._longest, self._threads, self._texts = data, longest, threads, 0
        by_label = data.shape.units if data.shape.units <= defaults.WIDEST_EVIDENCE else 0
        self._counts = np.zeros((len(data.features), 1 + by_label), np.int32)

    def add(self, chosen: np.ndarray) -> None:
        seen = np.full(len(self._counts), -1, np.int32)
        rows = np.empty(self._longest, np.int32)
        for start, stop in spans(len(chosen), max(1, 2**24 // self._longest)):
            count_labels(self._data.examples, chosen[start:stop], seen, rows, self._counts)
        self._texts += len(chosen)

    def masses(self) -> tuple[np.ndarray, float]:
        """Each feature's squared weight, and that of a feature which has no row."""
        features, counts = self._data.features, self._counts
        idf = np.log(np.float32(1 + self._texts) / (counts[:, 0] + 1).astype(np.float32)) + 1
        weights = idf ** np.float32(defaults.IDF_POWER)
        if counts.shape[1] > 1:
            boost, smoothing = defaults.unevenness(self._data.shape)
            weights *= 1 + boost * self._unevenness(counts, smoothing)
        missing = (np.log(1 + self._texts) + 1) ** defaults.IDF_POWER * defaults.MISSING_WEIGHT
        weights[len(features.vocabulary) : features.first_subword] *= defaults.phrase_weight(
            self._data.shape
        )
        weights[features.first_subword :] *= defaults.subword_weight(self._data.shape)
        # What only held-out texts have must look to them as it would to any new text.
        weights[counts[:, 0] == 0] = missing
        return weights**2, float(np.float32(missing**2))

    def confidence(self) -> np.ndarray:
        """From 0 to about 1: how surely the texts tie each word and phrase to some labels.

        Training gives a word seen twice as much weight as it takes to get those two texts right.
        Vectors and lists of strong features are scaled by this, or such words would crowd them.
        """
        counts = self._counts[: self._data.features.first_subword]
        confidence = (counts[:, 0] / (counts[:, 0] + _DOUBT / 2)).astype(np.float32)
        return confidence * self._unevenness(counts, _DOUBT) if counts.shape[1] > 1 else confidence

    def _unevenness(self, counts: np.ndarray, smoothing: float) -> np.ndarray:
        """0 for a feature that falls over the labels as all texts do, about 1 if it names one."""
        prior = np.bincount(self._data.labels.ids) / len(self._data.labels.ids)
        divergence = np.empty(len(counts), np.float32)

        def measure(span: tuple[int, int]) -> None:
            rows = slice(*span)
            label_divergence(counts[rows], prior, smoothing, divergence[rows])

        run_tasks(measure, spans(len(divergence), 2**14), self._threads)
        entropy = np.float32(-(prior * np.log(prior)).sum())
        return np.sqrt(np.maximum(divergence, 0) / entropy)
