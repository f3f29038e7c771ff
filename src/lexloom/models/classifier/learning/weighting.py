"""How much each feature counts: more if it is rare, and more if it tells the labels apart."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.network import bag_of
from lexloom.models.bag.tables import ragged_matrix
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.runtime.kernel import kernel
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.features import Bags

_SMOOTHING = 20.0  # Texts that it takes before a word's own labels count for more than the prior.


class FeatureCounts(NamedTuple):
    """Document frequencies: for each feature, the texts that hold it."""

    data: TrainingData
    total: int  # The texts that were counted.
    texts: np.ndarray  # (F,)
    by_label: Any  # A sparse (labels, F) matrix. Having no label is counted as one more label.

    @classmethod
    def of(cls, data: TrainingData, chosen: np.ndarray, threads: int = 1) -> "FeatureCounts":
        groups, size = data.labels.with_none().texts_by_label(chosen), len(data.features)
        texts = by_label = _counted(data.examples, groups, size, threads)
        if data.labels.multi_label:  # A text has then been counted once for each of its labels.
            texts = _counted(data.examples, [chosen], size, threads)
        return cls(data, len(chosen), texts.sum(axis=0), by_label)

    def plus(self, chosen: np.ndarray) -> "FeatureCounts":
        _, total, texts, by_label = self.of(self.data, chosen)
        return FeatureCounts(
            self.data, self.total + total, self.texts + texts, self.by_label + by_label
        )

    def idf(self) -> np.ndarray:
        return np.log(float32(1 + self.total) / (self.texts + 1)) + 1

    def squared_weights(self) -> tuple[np.ndarray, float32]:
        """Each feature's, and that of a feature which has no row."""
        features, shape = self.data.features, self.data.shape
        boost, smoothing = defaults.unevenness(shape)
        weights = self.idf() ** float32(defaults.IDF_POWER)
        weights *= 1 + boost * self._unevenness(smoothing)
        missing = (np.log(1 + self.total) + 1) ** defaults.IDF_POWER * defaults.MISSING_WEIGHT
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
        confidence = self.texts / (self.texts + _SMOOTHING / 2) * self._unevenness(_SMOOTHING)
        return confidence[: self.data.features.first_subword]

    def _unevenness(self, smoothing: float) -> np.ndarray:
        """0 for a feature that falls over the labels as all texts do, about 1 if it names one.

        It is the root of its labels' Kullback-Leibler divergence from the prior, over the entropy.
        """
        counts, prior = self.by_label, self.data.labels.with_none().counts.clip(1)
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


def _counted(examples: Examples, groups: list[np.ndarray], features: int, threads: int) -> Any:
    """A sparse matrix with a row for each group of examples."""
    length = examples.chunk_length()

    def count(span: tuple[int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
        tally, found, lists = (
            np.zeros((features, 2), np.int32),
            np.empty(features + 1, np.int32),
            [],
        )
        for group in groups[slice(*span)]:
            size = 0
            for start, stop in spans(len(group), length):
                size = _count(examples.gather(group[start:stop]), start, tally, found, size)
            lists.append((found[:size].copy(), tally[found[:size], 0].astype(float32)))
            tally[found[:size]] = 0
        return lists

    parts = run_tasks(count, spans(len(groups), -(-len(groups) // threads)), threads)
    rows, counts = zip(*(one for part in parts for one in part), strict=True)
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return ragged_matrix(np.concatenate(rows), offsets, features, np.concatenate(counts))


@kernel
def _count(chunk: Bags, first: int, tally: np.ndarray, found: np.ndarray, size: int) -> int:
    """`tally` has each row's texts and the last of them. New rows join `found`: return its size."""
    for place in range(len(chunk.missing)):
        text = np.int32(first + place + 1)
        for row in bag_of(chunk, place):
            texts = tally[uint64(row), 0]
            found[uint64(size)] = row
            size += texts == 0
            tally[uint64(row), 0] = texts + (tally[uint64(row), 1] != text)
            tally[uint64(row), 1] = text
    return size
