"""One vector for each text, from a weighted sum of its words' vectors."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lexloom.nn.pooling import pool
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE
from lexloom.text.features import Features
from lexloom.text.inputs import as_list, map_chunks
from lexloom.text.tokenizer import Tokenizer

# All of a text is read, and a repeated word counts by the log of its count.
READING = {"max_tokens": None, "pooling": "weighted"}
_PUNCTUATION = {"Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk"}
_NO_NGRAMS = np.zeros((0, 0), np.int32)


def word_features(
    tokenizer: Tokenizer, words: list[str], subwords: np.ndarray = _NO_NGRAMS, shortest: int = 1
) -> Features:
    """Words, and subwords for the others."""
    return Features(tokenizer, words, _NO_NGRAMS, subwords, shortest, READING)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.maximum(lengths, np.float32(1e-20))[:, None]


@dataclass
class TextVectors:
    features: Features
    table: np.ndarray  # A row for each word, commonest first.
    subword_table: np.ndarray | None = None

    @cached_property
    def _weighted(self) -> np.ndarray:
        """Rarer words weigh more, punctuation nothing, and the weighted mean is subtracted.

        By Zipf's law, a word's rank stands for its frequency, and the rank's log for its idf.
        """
        ranks = np.arange(2, len(self.table) + 2, dtype=np.float32)
        rows, weights = unit_rows(self.table), np.log(ranks)
        rows -= np.average(rows, axis=0, weights=weights / ranks)
        rows *= weights[:, None]
        rows[list(map(_is_punctuation, self.features.vocabulary.words))] = 0
        if self.subword_table is None:
            return rows
        return np.concatenate([rows, self.subword_table * weights[-1]])

    def embed(self, texts: Iterable[str], threads: int | None = None) -> np.ndarray:
        weighted, dim = self._weighted, self.table.shape[1]

        def pooled(part: list[str]) -> np.ndarray:
            bags, sums = self.features.of_texts(part), np.empty((len(part), dim), np.float32)
            _pool_each(weighted, bags.rows, bags.offsets, sums)
            return unit_rows(sums)

        parts = map_chunks(as_list(texts, "texts"), threads, pooled, dim)
        return np.concatenate([weighted[:0], *parts])

    def known_words(self, texts: Iterable[str], threads: int | None) -> np.ndarray:
        def count(part: list[str]) -> np.ndarray:
            return self.features.of_texts(part).known_words

        parts = map_chunks(as_list(texts, "texts"), threads, count)
        return np.concatenate([np.zeros(0, np.int32), *parts])


def _is_punctuation(word: str) -> bool:
    """Emoji and other pictures are not."""
    return all(unicodedata.category(mark) in _PUNCTUATION for mark in word)


@kernel
def _pool_each(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(out)):
        pool(table, rows[offsets[text] : offsets[text + 1]], ONE, out[text])
