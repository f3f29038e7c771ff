"""The rows of a word and its subwords, and of word n-grams, exactly as fastText hashes them."""

from typing import NamedTuple

import numpy as np
from numpy import int8, int32, int64, uint32, uint64

from lexloom.models.fasttext.file import FastTextFile
from lexloom.models.fasttext.matrices import RowLists
from lexloom.models.fasttext.spans import Spans, is_end, key_of
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.text.index import build_slots, find

_FNV_START, _FNV_PRIME = uint32(2166136261), uint32(16777619)
_NGRAM_MULTIPLIER = uint64(116049371)
_OPENING, _CLOSING = b"<>"


class Dictionary(NamedTuple):
    slots: np.ndarray  # Finds each word's and label's number.
    hashes: np.ndarray  # By number.
    words: int
    buckets: int
    shortest_subword: int
    longest_subword: int
    longest_ngram: int

    @classmethod
    def of_file(cls, file: FastTextFile) -> "Dictionary":
        args, size = file.args, len(file.entries.starts)
        keys, hashes = np.empty(size, uint64), np.empty(size, int32)
        _hash_entries(file.entries, keys, hashes)
        lengths = max(args.minn, 1), args.maxn, max(args.wordNgrams, 1)
        return cls(build_slots(keys), hashes, file.word_count, args.bucket, *lengths)

    @property
    def subword_lengths(self) -> int:
        return max(self.longest_subword - self.shortest_subword + 1, 0)

    def rows_of(self, words: Spans) -> RowLists:
        """Each word's own row, if it has one, and its subwords' rows."""
        sizes = words.stops - words.starts + 2
        lists = RowLists.room_for(len(sizes), len(sizes) + sizes.sum() * self.subword_lengths)
        _rows_of_words(self, words, np.empty(sizes.max(initial=0), np.uint8), lists)
        return lists


@inline
def _extend_hash(value: uint32, byte: int) -> uint32:
    """FNV-1a, except that fastText sign-extends each byte, and its files depend on that."""
    return uint32((value ^ uint32(int8(byte))) * _FNV_PRIME)


@inline
def hash_of(word: np.ndarray) -> int32:
    value = _FNV_START
    for byte in word:
        value = _extend_hash(value, byte)
    return int32(value)


@inline
def _continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@kernel
def add_subwords(
    dictionary: Dictionary, word: np.ndarray, padded: np.ndarray, rows: np.ndarray, count: int
) -> int:
    """Append a row for each character n-gram of "<word>", and return the new count."""
    if not dictionary.longest_subword:
        return count
    size, buckets = len(word) + 2, uint32(dictionary.buckets)
    padded[0], padded[size - 1] = _OPENING, _CLOSING
    for index in range(len(word)):
        padded[index + 1] = word[index]
    for start in range(size - 1):
        if _continues_character(padded[uint64(start)]):
            continue
        value, length = _FNV_START, 0
        for place in range(start, size):
            value = _extend_hash(value, padded[uint64(place)])
            if place + 1 < size and _continues_character(padded[uint64(place + 1)]):
                continue
            length += 1
            if length >= dictionary.shortest_subword and (start or length > 1):  # Not "<" alone.
                rows[uint64(count)] = dictionary.words + int64(value % buckets)
                count += 1
            if length == dictionary.longest_subword:
                break
    return count


@inline
def add_word_ngrams(
    dictionary: Dictionary, hashes: np.ndarray, values: np.ndarray, rows: np.ndarray, count: int
) -> int:
    """`values` has room for the hash of the n-gram that starts at each word."""
    for first in range(len(hashes)):
        values[first] = int64(hashes[first])  # These too are widened as signed.
    for length in range(1, dictionary.longest_ngram):
        for first, last_hash in enumerate(hashes[length:]):
            values[first] = values[first] * _NGRAM_MULTIPLIER + uint64(int64(last_hash))
            bucket = values[first] % uint64(dictionary.buckets)
            rows[uint64(count)] = dictionary.words + int64(bucket)
            count += 1
    return count


@kernel
def _hash_entries(entries: Spans, keys: np.ndarray, hashes: np.ndarray) -> None:
    for index in range(len(keys)):
        start, stop = entries.starts[index], entries.stops[index]
        keys[index] = key_of(entries.chunks, start, stop)
        hashes[index] = hash_of(entries.data[start:stop])


@kernel
def _rows_of_words(dictionary: Dictionary, words: Spans, padded: np.ndarray, out: RowLists) -> None:
    count = as_int64(0)
    for index in range(len(words.starts)):
        start, stop = words.starts[index], words.stops[index]
        number = find(dictionary.slots, key_of(words.chunks, start, stop))
        if number >= 0 and number < dictionary.words:
            out.rows[count] = number
            count += 1
        if not is_end(words.chunks, start, stop):
            count = add_subwords(dictionary, words.data[start:stop], padded, out.rows, count)
        out.offsets[index + 1] = count
