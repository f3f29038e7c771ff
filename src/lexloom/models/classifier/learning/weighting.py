"""How much each feature counts: more if it is rare, and more if it tells the labels apart."""

import numpy as np
from numpy import float32, uint64

from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.examples import Chunk, chunk_length, gather
from lexloom.runtime.kernel import kernel
from lexloom.runtime.threads import run_pipeline, spans
from lexloom.runtime.vector import ZERO

_DOUBT = 20.0  # Texts that it takes before a word's own labels count for more than the usual ones.


class FeatureCounts:
    """For each feature, the texts that hold it: in all, and with each label that it has met."""

    def __init__(self, data: TrainingData) -> None:
        self._data, self._texts, size = data, 0, len(data.features)
        self._met = np.empty(size + 1, np.int32)
        self._tally, self._visits = np.zeros((size, 2), np.int32), 0
        self._all = np.zeros((2, 0), np.int32)
        # Having no label is counted as one more label.
        self._labels = data.labels.with_none()
        self._label_counts = np.bincount(self._labels.ids)
        self.by_label = [self._all] * len(self._label_counts)  # Each has rows, then counts.

    def add(self, chosen: np.ndarray, threads: int = 1) -> None:
        labels, self._texts = self._labels, self._texts + len(chosen)
        self.by_label = self._counted(labels.texts_by_label(chosen), self.by_label, threads)
        self.texts = self._labelled = self._summed(self.by_label)
        if labels.multi_label:  # A text has then been counted once for each of its labels.
            [self._all] = self._counted([chosen], [self._all], threads)
            self.texts = self._summed([self._all])

    def _summed(self, lists: list[np.ndarray]) -> np.ndarray:
        totals = np.zeros(len(self._tally), np.int32)
        for rows, counts in lists:
            np.add.at(totals, rows, counts)
        return totals.astype(float32)

    def _counted(
        self, groups: list[np.ndarray], earlier: list[np.ndarray], threads: int
    ) -> list[np.ndarray]:
        """Each group's `earlier` rows and their counts, with its examples added."""
        data, tally, met, lists, size = self._data, self._tally, self._met, list(earlier), 0
        length = chunk_length(data.sizes)

        def draw(part: tuple[int, int, int]) -> tuple[Chunk, int, int, int]:
            group, start, stop = part
            order, no_keys = groups[group][start:stop], np.empty(stop - start, uint64)
            return gather(data.examples, order, data.sizes, ZERO, no_keys), *part

        def count(drawn: tuple[Chunk, int, int, int]) -> None:
            nonlocal size
            chunk, group, start, stop = drawn
            if start == 0:
                rows, counts = lists[group]
                size, met[: len(rows)], tally[rows, 0] = len(rows), rows, counts
            size = _count(chunk, self._visits, tally, met, size)
            self._visits += stop - start
            if stop == len(groups[group]):
                rows = met[:size]
                lists[group], tally[rows, 0] = np.stack([rows, tally[rows, 0]]), 0

        parts = ((at, *span) for at, own in enumerate(groups) for span in spans(len(own), length))
        run_pipeline(draw, count, parts, threads)
        return lists

    def idf(self) -> np.ndarray:
        return np.log(float32(1 + self._texts) / (self.texts + 1)) + 1

    def squared_weights(self) -> tuple[np.ndarray, float32]:
        """Each feature's, and that of a feature which has no row."""
        features, shape = self._data.features, self._data.shape
        boost, smoothing = defaults.unevenness(shape)
        weights = self.idf() ** float32(defaults.IDF_POWER) * (
            1 + boost * self._unevenness(smoothing)
        )
        missing = (np.log(1 + self._texts) + 1) ** defaults.IDF_POWER * defaults.MISSING_WEIGHT
        weights[len(features.vocabulary) : features.first_subword] *= defaults.phrase_weight(shape)
        weights[features.first_subword :] *= defaults.subword_weight(shape)
        # What only held-out texts have must look to them as it would to any new text.
        weights[self.texts == 0] = missing
        return weights**2, float32(missing**2)

    def confidence(self) -> np.ndarray:
        """From 0 to about 1: how surely the texts tie each word and phrase to some labels.

        Training gives a word seen twice as much weight as it takes to get those two texts right.
        Vectors and lists of strong features are scaled by this, or such words would crowd them.
        """
        confidence = self.texts / (self.texts + _DOUBT / 2) * self._unevenness(_DOUBT)
        return confidence[: self._data.features.first_subword]

    def _unevenness(self, smoothing: float) -> np.ndarray:
        """0 for a feature that falls over the labels as all texts do, about 1 if it names one.

        It is the root of its labels' Kullback-Leibler divergence from the prior, over the entropy.
        """
        prior = (self._label_counts / self._label_counts.sum()).astype(float32)
        totals = self._labelled + smoothing
        # Every label that a feature never met has the same ratio to its prior.
        unmet = smoothing / totals * np.log(smoothing / totals)
        divergence = unmet.copy()
        for (rows, counts), expected in zip(self.by_label, prior, strict=True):
            shares = (counts.astype(float32) + smoothing * expected) / totals.take(rows)
            terms = shares * np.log(shares / expected) - expected * unmet.take(rows)
            np.add.at(divergence, rows, terms)
        return np.sqrt(np.maximum(divergence, 0) / -(prior * np.log(prior)).sum())


@kernel
def _count(chunk: Chunk, visits: int, tally: np.ndarray, met: np.ndarray, size: int) -> int:
    """`tally` has each row's texts and its last visit. New rows join `met`: return its size."""
    for position in range(len(chunk.order)):
        visit = np.int32(visits + position + 1)
        for row in chunk.rows[chunk.offsets[position] : chunk.offsets[position + 1]]:
            texts = tally[uint64(row), 0]
            met[uint64(size)] = row
            size += texts == 0
            tally[uint64(row), 0] = texts + (tally[uint64(row), 1] != visit)
            tally[uint64(row), 1] = visit
    return size
