"""How much each feature counts: more if it is rare, and more if it tells the labels apart."""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.bag.weighting import Weighting, document_frequencies, idf
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import TrainingData

_SMOOTHING = 20.0  # Texts that it takes before a word's own labels count for more than the prior.


class FeatureCounts(NamedTuple):
    """Document frequencies: for each feature, the texts that hold it."""

    data: TrainingData
    total: int  # The texts that were counted.
    texts: np.ndarray  # (F,)
    by_label: Any  # A sparse (labels, F) matrix. Having no label is counted as one more label.

    @classmethod
    def of(cls, data: TrainingData, chosen: np.ndarray, threads: int = 1) -> "FeatureCounts":
        def count(part: np.ndarray) -> FeatureCounts:
            groups, size = data.labels.texts_by_label(part), len(data.features)
            texts = by_label = document_frequencies(data.examples, groups, size, threads)
            if data.labels.multi_label:  # A text has then been counted once for each of its labels.
                texts = document_frequencies(data.examples, [part], size, threads)
            return cls(data, len(part), texts.sum(axis=0), by_label)

        return reduce(cls._added, map(count, data.examples.buffers(chosen)))

    def plus(self, chosen: np.ndarray) -> "FeatureCounts":
        return self._added(self.of(self.data, chosen))

    def _added(self, other: "FeatureCounts") -> "FeatureCounts":
        return FeatureCounts(self.data, *map(add, self[1:], other[1:]))

    def idf(self) -> np.ndarray:
        return idf(self.texts, self.total)

    def squared_weights(self) -> tuple[np.ndarray, float32]:
        features, shape = self.data.features, self.data.shape
        boost, smoothing = defaults.unevenness(shape)
        phrase, subword = defaults.phrase_weight(shape), shape.subword_weight()
        weighting = Weighting(defaults.IDF_POWER, phrase, subword, defaults.MISSING_WEIGHT)
        boosts = 1 + boost * self._unevenness(smoothing)
        return weighting.squared_weights(features, self.texts, self.total, boosts)

    def confidence(self) -> np.ndarray:
        """From 0 to about 1: how surely the texts tie each word and phrase to some labels.

        Training gives a word seen twice as much weight as it takes to get those two texts right.
        Vectors and lists of strong features are scaled by this, or such words would crowd them.
        """
        confidence = self.texts / (self.texts + _SMOOTHING / 2) * self._unevenness(_SMOOTHING)
        return confidence[: self.data.features.first_subword]

    def _unevenness(self, smoothing: float) -> np.ndarray:
        """0 for a feature that falls over the labels as all texts do, about 1 if it names one.

        It is the root of its labels' Kullback-Leibler divergence from the prior, over the entropy.
        """
        counts, prior = self.by_label, self.data.labels.counts_with_none.clip(1)
        prior, totals = (prior / prior.sum()).astype(float32), counts.sum(axis=0) + smoothing
        # Every label that a feature never met has the same ratio to its prior.
        unmet = smoothing / totals * np.log(smoothing / totals)
        divergence, rows = unmet.copy(), counts.indices
        expected = np.repeat(prior, np.diff(counts.indptr))
        shares = (counts.data + smoothing * expected) / totals.take(rows)
        np.add.at(
            divergence, rows, shares * np.log(shares / expected) - expected * unmet.take(rows)
        )
        return np.sqrt(np.maximum(divergence, 0) / -(prior * np.log(prior)).sum())
