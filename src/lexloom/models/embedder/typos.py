"""Vectors for unseen words. A typo of one letter changes most of a short word's n-grams."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lexloom.models.text_vectors import TextVectors, unit_rows

_SHORTEST, _LONGEST = 5, 20  # Below, one letter off is usually another word. Above, n-grams do.
_LETTERS = 16  # The commonest, which are tried as the letter that was left out or mistyped.


class UnseenWords:
    """A word's subwords, and in equal part the commonest known word that is one edit away."""

    def __init__(self, text_vectors: TextVectors) -> None:
        self._text_vectors, self._vocabulary = text_vectors, text_vectors.features.vocabulary

    def __call__(self, words: list[str]) -> np.ndarray:
        rows, tokenizer = self._text_vectors.embed(words), self._vocabulary.tokenizer
        typed = [word.lower() if tokenizer.lowercase else word for word in words]
        for row, word in zip(rows, tokenizer.fold(typed), strict=True):
            if _SHORTEST <= len(word) <= _LONGEST and word.isalpha():
                meant = filter(self._ids.__contains__, _one_edit_from(word, self._letters))
                if (best := min(map(self._ids.__getitem__, meant), default=None)) is not None:
                    row += self._text_vectors.table[best]
        return unit_rows(rows)

    @cached_property
    def _ids(self) -> dict[str, int]:
        folded = self._vocabulary.tokenizer.fold(self._vocabulary.words)
        return {word: number for number, word in enumerate(folded)}

    @cached_property
    def _letters(self) -> list[str]:
        counts = Counter("".join(filter(str.isalpha, list(self._ids)[:1000])))
        return [letter for letter, _ in counts.most_common(_LETTERS)]


def _one_edit_from(word: str, letters: list[str]) -> Iterator[str]:
    """The word with a letter dropped, swapped, doubled, added or changed. The first one stays."""
    for at in range(1, len(word) + 1):
        start, rest = word[:at], word[at:]
        yield from (start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:])
        for letter in (start[-1], *letters):
            yield from (start + letter + rest, start + letter + rest[1:])
