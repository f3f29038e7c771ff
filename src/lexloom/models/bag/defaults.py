"""Which features a bag holds, worked out from the shape of the texts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexloom.text.corpus import Corpus
from lexloom.text.tokenizer import stands_alone

BEYOND_CHANCE = 2.33  # Standard errors. Guessing validates this well once in 100 times.
_MOST_NUMBERS = 2_000_000  # To which much text raises a narrow table: as many as fastText has rows.


class DataSettings(NamedTuple):
    ngrams: int
    subwords: bool
    min_count: int
    valid_fraction: float


@dataclass(frozen=True)
class TextShape:
    texts: int
    tokens: int
    unspaced: float  # Share of tokens that are one character of a script written without spaces.
    syllabic: float  # Share of tokens in Hangul, each character of which is a whole syllable.

    @classmethod
    def of(cls, corpus: Corpus) -> "TextShape":
        common = slice(1000)
        words, counts = corpus.words[common], corpus.counts[common]
        first = np.array([ord(word[0]) for word in words])
        letters = np.array([word[0].isalpha() for word in words])
        total = max(counts[letters].sum(), 1)
        unspaced = counts[letters & stands_alone(first)].sum() / total
        syllabic = counts[(first >= 0xAC00) & (first <= 0xD7A3)].sum() / total
        return cls(len(corpus.offsets) - 1, len(corpus.ids), float(unspaced), float(syllabic))

    def settings(self, valid_fraction: float) -> DataSettings:
        much_long_text = self.tokens > max(150 * self.texts, 10**6)
        return DataSettings(
            ngrams=3 if self.unspaced > 0.5 else 2,
            subwords=self.unspaced < 0.8 and not much_long_text,
            min_count=2 if self.tokens > 300_000 else 1,
            valid_fraction=valid_fraction,
        )

    def subword_lengths(self) -> tuple[int, int]:
        if self.syllabic > 0.5:
            return 1, 3
        return (3, 4) if self.tokens > 50 * self.texts else (2, 4)

    def subword_weight(self) -> float:
        """Subwords count for more where most words are rare: in little text, or many endings."""
        return 0.6 if self.tokens < 30_000 or self.syllabic > 0.5 else 0.35

    def max_rows(self, width: int, pruned: bool) -> int:
        """Bounds the file at a few megabytes with few labels, and at about 30 with many."""
        numbers = min(self.tokens // 10, _MOST_NUMBERS) if pruned else self.tokens // 10
        return max(min(600_000, 2**24 // width), 20_000, numbers // width)
