"""A language model's words, and how new text becomes examples over them."""

import bisect
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexloom.models.language_model.windows import BLANK_LINE_END, NO_WORD, Windows
from lexloom.text.tokenizer import Tokenizer
from lexloom.text.vocabulary import LINE_END, UNKNOWN, UNKNOWN_SPELLINGS, Vocabulary

# Even when training left no word out, a new word is one of at least this many.
_FEWEST_UNSEEN = 10_000


class EncodedTexts(NamedTuple):
    """Line i has the examples `offsets[i]` to `offsets[i + 1]`. A negative target is skipped."""

    windows: Windows
    offsets: np.ndarray
    unknown: np.ndarray  # Whether the target is out of the vocabulary.
    unseen: np.ndarray  # Whether it is so without being spelled as the unknown word.

    @classmethod
    def of_windows(cls, windows: Windows) -> "EncodedTexts":
        unknown = np.zeros(windows.size, np.bool_)
        return cls(windows, np.array([0, windows.size]), unknown, unknown)


class Lexicon:
    """The first `size` words can be predicted. Any others, from pretrained vectors, are only read.

    `left_out` counts the words that the unknown word stands for. It is None for a ready-made
    vocabulary, which has no unknown word and no line end of ours.
    """

    def __init__(
        self, tokenizer: Tokenizer, words: Sequence[str], size: int, left_out: int | None
    ) -> None:
        self.tokenizer, self.vocabulary = tokenizer, Vocabulary(words, tokenizer)
        self.words, self.size, self.left_out = self.vocabulary.words, size, left_out
        self.line_end, self.unknown = BLANK_LINE_END, NO_WORD
        if left_out is not None:
            self.line_end = self.words.index(LINE_END, 0, size)
            self.unknown = self.words.index(UNKNOWN, 0, size)
        self.log_share_of_unknown = -math.log(max(left_out or 0, _FEWEST_UNSEEN))

    @functools.cached_property
    def never_offered(self) -> list[int]:
        return [at for at, word in enumerate(self.words[: self.size]) if word in UNKNOWN_SPELLINGS]

    @functools.cached_property
    def _alphabetical(self) -> tuple[list[str], np.ndarray]:
        folded = self.tokenizer.fold(self.words[: self.size])
        order = sorted(range(self.size), key=folded.__getitem__)
        return [folded[word] for word in order], np.array(order)

    def starting_with(self, prefix: str) -> np.ndarray:
        words, ids = self._alphabetical
        prefix = "".join(self.tokenizer.split_all([prefix])[0].words())
        first = bisect.bisect_left(words, prefix)
        return np.sort(ids[first : bisect.bisect_left(words, prefix + "\U0010ffff", first)])

    def encode(self, texts: Sequence[str], *, skip_empty: bool = False) -> EncodedTexts:
        tokens, offsets = self.tokenizer.split_all(texts)
        if skip_empty:
            offsets = np.unique(offsets)
        ids = np.insert(self.vocabulary.ids(tokens), offsets[1:], self.line_end)
        return self.encode_ids(ids, offsets + np.arange(len(offsets)))

    def encode_ids(self, ids: np.ndarray, offsets: np.ndarray) -> EncodedTexts:
        """`ids` holds the lines with their ends, and NO_WORD for each word that has no row."""
        unseen = (ids == NO_WORD) | (ids >= self.size)
        unknown = unseen | (ids == self.unknown)
        if self.tokenizer.name != "whitespace":
            unseen = unknown
        stream = np.where(ids == NO_WORD, self.unknown, ids).astype(np.int32)
        targets = np.where(unknown, self.unknown, ids).astype(np.int32)
        windows = Windows.of_stream(stream, self.line_end)._replace(targets=targets)
        return EncodedTexts(windows, offsets, unknown, unseen)

    def known_words(self, texts: EncodedTexts) -> np.ndarray:
        known = texts.windows.stream != self.unknown
        return np.add.reduceat(known, texts.offsets[:-1], dtype=np.int64) - 1  # Less its end.

    def context(self, text: str) -> list[int]:
        ids = self.vocabulary.ids(self.tokenizer.split_all([text])[0]).tolist()
        return [self.unknown if word == NO_WORD else word for word in ids]
