"""A language model's words, and how new text becomes examples over them."""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexloom.models.language_model.windows import BLANK_LINE_END, NO_WORD, Windows
from lexloom.runtime.kernel import inline, kernel
from lexloom.text.index import find
from lexloom.text.tokenizer import Tokenizer, Tokens
from lexloom.text.vocabulary import LINE_END, UNKNOWN, UNKNOWN_SPELLINGS, Vocabulary

# Even when training left no word out, a new word is one of at least this many.
_FEWEST_UNSEEN = 10_000
_LINE_BREAKS = re.compile(r"[\r\n]+")


def split_lines(texts: Sequence[str], tokenizer: Tokenizer) -> tuple[Sequence[str], np.ndarray]:
    """The texts' lines, and the offsets of each text in them. Version 1 kept a text whole."""
    joined = "".join(texts)
    if tokenizer.version == 1 or ("\n" not in joined and "\r" not in joined):
        return texts, np.arange(len(texts) + 1)
    parts = list(map(_LINE_BREAKS.split, texts))
    return [line for part in parts for line in part], np.cumsum([0, *map(len, parts)])


class Lines(NamedTuple):
    """Text i starts at the line `firsts[i]`, and line j at the token `offsets[j]`."""

    tokens: Tokens
    offsets: np.ndarray
    firsts: np.ndarray


class EncodedTexts(NamedTuple):
    """Text i has the examples `offsets[i]` to `offsets[i + 1]`. A negative target is skipped."""

    windows: Windows
    offsets: np.ndarray
    unknown: np.ndarray  # Whether the target is out of the vocabulary.
    unseen: np.ndarray  # Whether it is so without being spelled as the unknown word.
    log_share: float = 0.0  # An unseen word's, of the unknown word's probability.

    @classmethod
    def of_windows(cls, windows: Windows) -> "EncodedTexts":
        unknown = np.zeros(windows.size, np.bool_)
        return cls(windows, np.array([0, windows.size]), unknown, unknown)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each text's sum of its examples' values. Every text must have an example."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=np.result_type(values, np.int64))


class SpecialIds(NamedTuple):
    """The ids that encoding treats apart."""

    line_end: int
    unknown: int
    predicted: int  # Words from here on are only read.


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
        self.special = SpecialIds(self.line_end, self.unknown, size)

    @functools.cached_property
    def unknown_marks(self) -> Vocabulary:
        """The spellings that training takes for the unknown word. Version 1 scored them apart."""
        merged = self.left_out is not None and self.tokenizer.version > 1
        return Vocabulary(sorted(UNKNOWN_SPELLINGS) if merged else [UNKNOWN], self.tokenizer)

    def split(self, texts: Sequence[str]) -> Lines:
        lines, firsts = split_lines(texts, self.tokenizer)
        return Lines(*self.tokenizer.split_all(lines), firsts)

    def encode(self, lines: Lines, *, skip_empty: bool = False) -> EncodedTexts:
        """Each line that has a token gets its end. An empty text is one end, unless skipped."""
        ids, marks = self.vocabulary.ids(lines.tokens), self.unknown_marks.slots
        stream = np.empty(len(ids) + len(lines.offsets), np.int32)
        offsets = np.zeros_like(lines.firsts)
        _end_lines(ids, lines, marks, self.special, skip_empty, stream, offsets)
        return self.encode_ids(stream[: offsets[-1]], offsets)

    def encode_ids(self, ids: np.ndarray, offsets: np.ndarray) -> EncodedTexts:
        """`ids` holds the lines with their ends, and NO_WORD for each word that has no row."""
        stream, targets = np.empty((2, len(ids)), np.int32)
        unknown, unseen = np.empty((2, len(ids)), np.bool_)
        replace_unknown(ids, self.special, stream, targets, unknown, unseen)
        windows = Windows.of_stream(stream, self.line_end)._replace(targets=targets)
        unseen = unseen if self.tokenizer.name == "whitespace" else unknown
        log_share = -math.log(max(self.left_out or 0, _FEWEST_UNSEEN))
        return EncodedTexts(windows, offsets, unknown, unseen, log_share)

    def known_words(self, texts: EncodedTexts) -> np.ndarray:
        stream = texts.windows.stream
        return texts.sums((stream != self.unknown) & (stream != self.line_end))


@inline
def unless_marked(word: int, key: np.uint64, marks: np.ndarray, special: SpecialIds) -> int:
    """The word's id, or the unknown word's if it is spelled as one of that word's marks."""
    marked = not 0 <= word < special.predicted and find(marks, key) >= 0
    return special.unknown if marked else word


@kernel
def _end_lines(
    ids: np.ndarray,
    lines: Lines,
    marks: np.ndarray,
    special: SpecialIds,
    skip_empty: bool,
    stream: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Copy the ids into the stream, with line ends, and the unknown word for each of its marks."""
    size = 0
    for text in range(len(offsets) - 1):
        for line in range(lines.firsts[text], lines.firsts[text + 1]):
            start, stop = lines.offsets[line], lines.offsets[line + 1]
            for at, word in enumerate(ids[start:stop]):
                word = unless_marked(word, lines.tokens.keys[start + at], marks, special)
                stream[size], size = word, size + 1
            if start < stop:
                stream[size], size = special.line_end, size + 1
        if size == offsets[text] and not skip_empty:
            stream[size], size = special.line_end, size + 1
        offsets[text + 1] = size


@kernel
def replace_unknown(
    ids: np.ndarray,
    special: SpecialIds,
    stream: np.ndarray,
    targets: np.ndarray,
    unknown: np.ndarray,
    unseen: np.ndarray,
) -> None:
    for at, word in enumerate(ids):
        unseen[at] = (word == NO_WORD) | (word >= special.predicted)
        unknown[at] = unseen[at] | (word == special.unknown)
        stream[at] = special.unknown if word == NO_WORD else word
        targets[at] = special.unknown if unknown[at] else word
