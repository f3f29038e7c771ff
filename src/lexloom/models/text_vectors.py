"""One vector for each text, from a weighted sum of its words' vectors."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lexloom.nn.pooling import pool
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, dot
from lexloom.text.features import Features
from lexloom.text.inputs import as_list, map_chunks
from lexloom.text.tokenizer import Tokenizer
from lexloom.wasm.program import MAX_BYTES, Buffers, Program, Step, accept_text, give

# All of a text is read, and a repeated word counts by the log of its count.
READING = {"max_tokens": None, "pooling": "weighted"}
_PUNCTUATION = {"Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk"}
_SHORTEST = np.float32(1e-20)  # The least length that a vector is divided by.
_NO_NGRAMS = np.zeros((0, 0), np.int32)


def word_features(
    tokenizer: Tokenizer, words: list[str], subwords: np.ndarray = _NO_NGRAMS, shortest: int = 1
) -> Features:
    """Words, and subwords for the others."""
    return Features(tokenizer, words, _NO_NGRAMS, subwords, shortest, READING)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.maximum(lengths, _SHORTEST)[:, None]


@dataclass
class TextVectors:
    features: Features
    table: np.ndarray  # A row for each word, commonest first.
    subword_table: np.ndarray | None = None

    def _weighing(self) -> tuple[np.ndarray, ...]:
        """The arguments of `_weigh`, first of which is a copy of all the rows."""
        ranks = np.arange(2, len(self.table) + 2, dtype=np.float32)
        weights = np.log(ranks)
        mean = np.average(unit_rows(self.table), axis=0, weights=weights / ranks)
        punctuation = np.array(list(map(_is_punctuation, self.features.vocabulary.words)), bool)
        subwords = self.table[:0] if self.subword_table is None else self.subword_table
        return np.concatenate([self.table, subwords]), mean, weights, punctuation

    @cached_property
    def weighted(self) -> np.ndarray:
        _weigh(*(arguments := self._weighing()))
        return arguments[0]

    def embed(self, texts: Iterable[str], threads: int | None = None) -> np.ndarray:
        weighted, dim = self.weighted, self.table.shape[1]

        def pooled(part: list[str]) -> np.ndarray:
            bags, sums = self.features.of_texts(part), np.empty((len(part), dim), np.float32)
            _pool_each(weighted, bags.rows, bags.offsets, sums)
            return sums

        parts = map_chunks(as_list(texts, "texts"), threads, pooled, dim)
        return np.concatenate([weighted[:0], *parts])

    def program(self) -> Program:
        """It stores the rows as they were saved, which take fewer bits than weighted ones."""
        rows, *factors = self._weighing()
        buffers, out = Buffers.room_for(rows.shape[1]), np.empty_like(rows[:1])
        read, bags = self.features.reader(1, MAX_BYTES, MAX_BYTES, cached=False)
        embed: list[Step] = [
            partial(accept_text, buffers),
            partial(read, buffers.input, buffers.bounds),
            partial(_pool_each, rows, bags.rows, bags.offsets, out),
            partial(give, out[0], buffers),
        ]
        stored, setup = self.features.rebuilding()
        stored += [*np.split(rows, [len(self.table)]), *factors]
        setup.append(partial(_weigh, rows, *factors))
        return Program({}, buffers, stored, setup, {"embed": embed})

    def known_words(self, texts: Iterable[str], threads: int | None) -> np.ndarray:
        def count(part: list[str]) -> np.ndarray:
            return self.features.of_texts(part).known_words

        parts = map_chunks(as_list(texts, "texts"), threads, count)
        return np.concatenate([np.zeros(0, np.int32), *parts])


def _is_punctuation(word: str) -> bool:
    """Emoji and other pictures are not."""
    return all(unicodedata.category(mark) in _PUNCTUATION for mark in word)


@inline
def _scale(row: np.ndarray, factor: np.float32) -> None:
    for column in range(len(row)):
        row[column] *= factor


@inline
def _normalise(row: np.ndarray) -> None:
    _scale(row, ONE / max(np.sqrt(dot(row, row)), _SHORTEST))


@kernel
def _weigh(
    rows: np.ndarray, mean: np.ndarray, weights: np.ndarray, punctuation: np.ndarray
) -> None:
    """Rarer words weigh more, punctuation nothing, and the weighted mean is subtracted.

    By Zipf's law, a word's rank stands for its frequency, and the rank's log for its idf.
    """
    for word, weight in enumerate(weights):
        _normalise(rows[word])
        add_scaled(mean, -ONE, rows[word])
        _scale(rows[word], ZERO if punctuation[word] else weight)
    for subword in range(len(weights), len(rows)):
        _scale(rows[subword], weights[-1])


@kernel
def _pool_each(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for text in range(len(out)):
        pool(table, rows[offsets[text] : offsets[text + 1]], ONE, out[text])
        _normalise(out[text])
