"""Counts the texts that hold each feature, and weighs the rare features more."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.network import bag_of
from lexloom.models.bag.tables import ragged_matrix
from lexloom.runtime.kernel import kernel
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.features import Bags, Features


class Weighting(NamedTuple):
    idf_power: float
    phrase: float  # Beside a word.
    subword: float
    missing: float  # Beside a word seen once. Unknown features count in the norm.

    def squared_weights(
        self, features: Features, texts: np.ndarray, total: int, boosts: np.ndarray
    ) -> tuple[np.ndarray, float32]:
        """Each feature's, which `texts` of the `total` hold, and that of one which has no row."""
        weights = idf(texts, total) ** float32(self.idf_power)
        weights *= boosts
        missing = (np.log(1 + total) + 1) ** self.idf_power * self.missing
        weights[len(features.vocabulary) : features.first_subword] *= self.phrase
        weights[features.first_subword :] *= self.subword
        # What only held-out texts have must look to them as it would to any new text.
        weights[texts == 0] = missing
        return weights**2, float32(missing**2)


def idf(texts: np.ndarray, total: int) -> np.ndarray:
    return np.log(float32(1 + total) / (texts + 1)) + 1


def document_frequencies(
    examples: Examples, groups: list[np.ndarray], features: int, threads: int
) -> Any:
    """A sparse (groups, F) matrix: how many of each group's examples hold each feature."""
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
