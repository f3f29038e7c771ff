"""Splits texts as fastText does, and lists their rows of the input matrix."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import int32, uint64

from lexloom.models.fasttext.hashing import Dictionary, add_subwords, add_word_ngrams, hash_of
from lexloom.models.fasttext.matrices import RowLists
from lexloom.models.fasttext.spans import ENDING, Spans, is_end, key_of
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.text.index import find, prefetch_slot

_SPACES = " \n\r\t\v\f\0"
TOKEN = re.compile(f"[^{_SPACES}]+")
LABEL_PREFIX = "__label__"  # A token that begins so is no part of the text.

_PREFIX_BYTES = np.frombuffer(LABEL_PREFIX.encode(), np.uint8)
_ENDING_SIZE = len(ENDING)
_IS_SPACE = np.isin(np.arange(256), list(_SPACES.encode()))
# In UTF-8, punctuation and symbols make up nearly all that begins with C2 or E2.
_BEGINS_LETTER = np.array(
    [bytes([byte]).isalnum() or (byte > 0xC2 and byte != 0xE2) for byte in range(256)]
)


class TextRows(NamedTuple):
    common_words: RowLists  # Each stands for its own row and those of its subwords.
    others: RowLists
    known_words: np.ndarray  # To a model with subwords, that is nearly any word.
    has_letters: np.ndarray  # In a word that gave any row.


class _Scratch(NamedTuple):
    """Buffers for one text."""

    edges: np.ndarray  # Where each token starts, and where it stops.
    keys: np.ndarray
    hashes: np.ndarray
    padded: np.ndarray


def rows_of_texts(dictionary: Dictionary, common: int, texts: Sequence[str]) -> TextRows:
    """The first `common` words of the dictionary are listed apart, without their subwords."""
    spans = Spans.of_texts(texts)
    tokens, longest = len(spans.data) // 2, int((spans.stops - spans.starts).max()) + len(ENDING)
    rows = tokens * (dictionary.longest_ngram + 2 * dictionary.subword_lengths)
    bags = TextRows(
        RowLists.room_for(len(texts), tokens),
        RowLists.room_for(len(texts), rows),
        np.empty(len(texts), int32),
        np.empty(len(texts), np.bool_),
    )
    kinds = np.int64, uint64, int32, np.uint8
    _read(dictionary, common, spans, _Scratch(*(np.empty(longest + 1, k) for k in kinds)), bags)
    return bags


@inline
def _split(spans: Spans, text: int, edges: np.ndarray) -> int:
    """Returns the number of tokens. It has no branch, as word ends cannot be predicted."""
    count, was_space = uint64(0), True
    for place in range(spans.starts[text], spans.stops[text] + _ENDING_SIZE):
        is_space = _IS_SPACE[spans.data[uint64(place)]]
        edges[count] = place
        count += uint64(is_space ^ was_space)
        was_space = is_space
    return as_int64(count) // 2


@inline
def _is_label(word: np.ndarray) -> bool:
    for index in range(len(_PREFIX_BYTES)):
        if index == len(word) or word[index] != _PREFIX_BYTES[index]:
            return False
    return True


@inline
def _has_letter(word: np.ndarray) -> bool:
    found = False
    for byte in word:
        found |= _BEGINS_LETTER[byte]
    return found


@kernel
def _read(
    dictionary: Dictionary, common: int, spans: Spans, scratch: _Scratch, bags: TextRows
) -> None:
    edges, keys, hashes, padded = scratch
    rows, common_count, count = bags.others.rows, 0, as_int64(0)
    for text in range(len(spans.starts)):
        tokens = _split(spans, text, edges)
        for token in range(tokens):
            keys[token] = key_of(spans.chunks, edges[2 * token], edges[2 * token + 1])
            prefetch_slot(dictionary.slots, keys[token])
        words, known, has_letters = 0, 0, False
        for token in range(tokens):
            start, stop, before = edges[2 * token], edges[2 * token + 1], count
            word, ends = spans.data[uint64(start) : uint64(stop)], is_end(spans.chunks, start, stop)
            number = find(dictionary.slots, keys[token])
            if uint64(number) < uint64(common):
                bags.common_words.rows[uint64(common_count)] = number
                common_count += 1
            elif number >= dictionary.words or (number < 0 and _is_label(word)):
                continue
            else:
                rows[uint64(count)] = number
                count += number >= 0
                count = count if ends else add_subwords(dictionary, word, padded, rows, count)
            if dictionary.longest_ngram > 1:
                hashes[words] = dictionary.hashes[uint64(number)] if number >= 0 else hash_of(word)
                words += 1
            if ends:
                break
            has_rows = number >= 0 or count > before
            known += has_rows
            if has_rows and not has_letters:
                has_letters = _has_letter(word)
        count = add_word_ngrams(dictionary, hashes[:words], keys, rows, count)
        bags.common_words.offsets[text + 1], bags.others.offsets[text + 1] = common_count, count
        bags.known_words[text], bags.has_letters[text] = known, has_letters
