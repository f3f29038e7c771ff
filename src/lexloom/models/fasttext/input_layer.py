"""The vector of a word or a text: the mean of its rows of the input matrix."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lexloom.models.fasttext.bags import rows_of_texts
from lexloom.models.fasttext.file import FastTextFile, check_finite
from lexloom.models.fasttext.hashing import Dictionary
from lexloom.models.fasttext.matrices import QuantisedMatrix, RowLists, decoded, row_sums
from lexloom.models.fasttext.pruning import KeptRows, prune
from lexloom.models.fasttext.spans import Spans

_MOST_DECODED = 2**24  # A quantised matrix of up to this many numbers is decoded on first use.
_MOST_SUMMED = 2**21  # The cap on the numbers in the commonest words' cached sums.


class EmbeddedTexts(NamedTuple):
    vectors: np.ndarray
    known_words: np.ndarray
    has_features: np.ndarray


class InputLayer:
    def __init__(self, file: FastTextFile) -> None:
        self.file, self._dictionary, self._matrix = file, Dictionary.of_file(file), file.input
        if isinstance(file.input, QuantisedMatrix) and math.prod(file.input.shape) <= _MOST_DECODED:
            self._matrix = decoded(file.input)
        self._common_count = min(file.word_count, _MOST_SUMMED // file.args.dim)
        self._kept = None
        if file.kept_buckets is not None:
            self._kept = KeptRows.of_buckets(file.kept_buckets, file.word_count)

    def __reduce__(self) -> tuple[type, tuple[FastTextFile]]:
        return InputLayer, (self.file,)

    def of_words(self, words: Sequence[str]) -> np.ndarray:
        """Zeros for a word that has no row."""
        return self.of_spans(Spans.of_texts(words))

    def of_spans(self, spans: Spans) -> np.ndarray:
        return self._means(*self._sums(self._dictionary.rows_of(spans)))

    def of_texts(self, texts: Sequence[str]) -> EmbeddedTexts:
        # Without subwords nothing is gained, and rows added in fastText's order round as there.
        common = self._common_count if self._dictionary.subword_lengths else 0
        bags = rows_of_texts(self._dictionary, common, texts)
        sums, sizes = self._sums(bags.others)
        if common:
            cached, cached_sizes = self._common_words
            sums += row_sums(cached, bags.common_words)
            sizes += row_sums(cached_sizes, bags.common_words)
        # The text's end always gives one row. A pruned model may have dropped all the others.
        has_features = bags.has_letters & (sizes[:, 0] > 1)
        return EmbeddedTexts(self._means(sums, sizes), bags.known_words, has_features)

    @cached_property
    def _common_words(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum and the number of each one's rows, so that its subwords are hashed only once."""
        lists = self._dictionary.rows_of(self.file.entries.take(slice(self._common_count)))
        sums, sizes = self._sums(lists)
        sums.flags.writeable = sizes.flags.writeable = False  # The type of a matrix in a file.
        return sums, sizes

    def _sums(self, lists: RowLists) -> tuple[np.ndarray, np.ndarray]:
        if self._kept:
            prune(self._kept, lists)
        sizes = lists.offsets[1:] - lists.offsets[:-1]
        return row_sums(self._matrix, lists), sizes.astype(np.float32)[:, None]

    def _means(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        check_finite(self.file.name, sums)
        sums *= 1 / np.maximum(sizes, 1)
        return sums
