"""A classifier's vectors: words, and texts, are alike if they speak for the same labels."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.explanation import TYPICAL_LENGTH
from lexloom.models.bag.network import all_pooled
from lexloom.models.bag.tables import FullTable
from lexloom.models.classifier import defaults
from lexloom.models.classifier.fitted import Fitted
from lexloom.nn.pooling import WEIGHTED
from lexloom.text.inputs import check_texts, map_chunks
from lexloom.vectors import WordVectors

# With fewer columns of evidence than this, words that favour one label all point the same way.
_FEWEST_FOR_COSINE = 10


class ClassifierVectors:
    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._features, self._layers = fitted, fitted.features, fitted.network.layers
        self._full = isinstance(self._layers.table, FullTable)

    @cached_property
    def _table(self) -> np.ndarray:
        """The rows that a text's vector is pooled from. The words' come first."""
        if self._fitted.word_vectors is not None:
            return self._fitted.word_vectors
        rows = self._layers.table.matrix()
        return rows if self._full else _projected(rows[: len(self._features.vocabulary)])

    def embed(self, texts: list[str], threads: int | None) -> np.ndarray:
        table = self._table

        def pooled(chunk: list[str]) -> np.ndarray:
            out = np.empty((len(chunk), table.shape[1]), float32)
            all_pooled(self._fitted.network, FullTable(table), self._features.of_texts(chunk), out)
            return out

        return np.concatenate([table[:0], *map_chunks(texts, threads, pooled, table.shape[1])])

    def words(self) -> WordVectors:
        fitted, words = self._fitted, self._features.vocabulary.words
        if fitted.word_vectors is not None:
            return WordVectors(words, fitted.word_vectors)
        # A table that starts at zero holds nothing but evidence, however wide it is.
        few = fitted.network.pooling == WEIGHTED and len(fitted.network.bias) < _FEWEST_FOR_COSINE
        rows = self._scaled(np.arange(len(words)))
        if len(self._features.subwords) and not few and not fitted.subwords_in_vectors:
            rows = self._without_subwords(rows)
        return WordVectors(
            words,
            rows,
            metric="distance" if few else "cosine",
            axes=fitted.classes if self._full and not len(self._layers.output) else None,
            unseen=self._phrase_rows if self._full else None,
        )

    def _scaled(self, chosen: np.ndarray) -> np.ndarray:
        rows, typical = self._table[chosen], float32(defaults.GAIN / TYPICAL_LENGTH)
        if self._fitted.confidence is not None:
            rows *= self._fitted.confidence[chosen, None] * typical
        return rows

    def _without_subwords(self, rows: np.ndarray) -> np.ndarray:
        """Each row at its full length, in the direction that the word learned by itself.

        Its subwords outnumber it, and would put "card" beside "care" and "board".
        """
        features, table = self._features, self._layers.table
        # A word's row has its subwords in it once, and `folded` adds them again.
        twice = table.folded(*features.subwords_of(features.vocabulary.spellings))
        own = 2 * table.matrix()[: len(rows)] - twice.matrix()[: len(rows)]
        own = own if self._full else _projected(own)
        lengths = np.linalg.norm(own, axis=1, keepdims=True)
        return own * (np.linalg.norm(rows, axis=1, keepdims=True) / np.maximum(lengths, 1e-30))

    def _phrase_rows(self, texts: list[str]) -> np.ndarray:
        """The row of each text that is one whole phrase, as a Chinese word is. Else zeros."""
        check_texts(texts)
        features, words = self._features, len(self._features.vocabulary)
        bags, sizes = features.of_texts(texts), np.diff(features.tokenizer.split_all(texts)[1])
        found = bags.rows[: bags.offsets[-1]]
        owners = np.repeat(np.arange(len(texts)), np.diff(bags.offsets))
        phrases = np.flatnonzero((found >= words) & (found < features.first_subword))
        lengths = (features.phrases[found[phrases] - words] >= 0).sum(axis=1)
        whole = phrases[lengths == sizes[owners[phrases]]]
        rows = np.zeros((len(texts), self._table.shape[1]), float32)
        rows[owners[whole]] = self._scaled(found[whole])
        return rows


def _projected(rows: Any) -> np.ndarray:
    """Sparse rows would not fit in memory in full. A random projection keeps their angles."""
    # RandomState's numbers are the same in every version of NumPy.
    shape = rows.shape[1], defaults.NARROW_WIDTH
    return rows @ np.random.RandomState(0).normal(0, shape[1] ** -0.5, shape).astype(float32)
