"""From bytes to word ids, with a cache in front of the tokenizer, which is the slowest step.

Pre-tokenisation cuts a text, 64 bytes at a time, at places where a token is sure to begin. A piece
that the tokenizer has once read as one known word is from then on found by its bytes alone.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.intrinsics import bytes_among, eight_bytes, trailing_zeros
from lexloom.runtime.kernel import as_int64, inline, section, subroutine
from lexloom.text.index import cached, extend_key, find, prefetch_slot, put_in_cache
from lexloom.text.tokenizer import GAP, Tokens, split_into
from lexloom.text.vocabulary import Vocabulary

_BLOCK = 64
_LONGEST = 16  # Bytes in a piece that is cached.
# By a piece's size: 0xFF, which UTF-8 never has, for each byte past it. The last row hides it all.
_PADDING = np.where(np.tri(_LONGEST + 2, _LONGEST, -1), 0, 0xFF).astype(np.uint8).view(uint64)
_PADDING[-1] = _PADDING[0]

_spaces, _punctuation = bytes_among("\n "), bytes_among('!"#$%&()*+,-./:;<=>?')
# A digit may join a point, "<u" may begin "<unk>", and anything else may be a combining character.
_never_joining = bytes_among("\n" + "".join(map(chr, {*range(32, 127)} - {*b"0123456789"})))
_opening, _u, _k, _closing = map(bytes_among, ["<", "Uu", "Kk", ">"])


class WordFinder(NamedTuple):
    table: np.ndarray
    slots: np.ndarray
    cache: np.ndarray  # Threads share it with no lock, since each slot is written whole.
    words: int
    splits_punctuation: bool

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "WordFinder":
        tokenizer, slots = vocabulary.tokenizer, vocabulary.slots
        cache = np.zeros(len(slots), uint64)
        return cls(tokenizer.table, slots, cache, len(vocabulary), tokenizer.name == "unicode")


class Words(NamedTuple):
    """Room for one text's words."""

    ids: np.ndarray
    tokens: Tokens  # Those that the cache lacked. They include every unknown word.
    edges: np.ndarray  # Piece i is `data[edges[i] : edges[i + 1]]`, with the spaces after it.
    found: np.ndarray  # Each piece's key, and then its id or -1.

    @classmethod
    def room_for(cls, size: int, cached: bool = True) -> "Words":
        edges, found = np.empty((2, size * cached + 2), np.int64)
        return cls(np.empty(size, np.int32), Tokens.room_for(size), edges, found)


@section
def _beginnings(data: np.ndarray, block: int, splits_punctuation: bool) -> int:
    """A bit for each byte that begins a piece. The lowest cannot look back, so it is 0."""
    alone, spaces = 0, _spaces(data, block)
    if splits_punctuation:
        unknown = _opening(data, block) & _u(data, block + 1)
        unknown |= _closing(data, block) & _k(data, block) << 1
        alone = _punctuation(data, block) & _never_joining(data, block + 1) & ~unknown
    return (alone | (alone | spaces) << 1) & ~spaces & -2


@inline
def _key(data: np.ndarray, start: int, stop: int) -> uint64:
    size = uint64(min(stop - start - (data[uint64(stop - 1)] == GAP), _LONGEST + 1))
    first = extend_key(uint64(0), eight_bytes(data, start) | _PADDING[size, 0])
    second = eight_bytes(data, start + 8) | _PADDING[size, 1]
    return extend_key(first, as_int64(first >> uint64(32))) ^ second


@subroutine
def _look_up(finder: WordFinder, data: np.ndarray, start: int, stop: int, room: Words) -> int:
    """Cut a text and look each piece up. Return their number."""
    edges, found, count = room.edges, room.found, 1
    for block in range(start, stop - 1, _BLOCK - 1):
        begins = _beginnings(data, block, finder.splits_punctuation)
        begins &= ~(-2 << min(stop - block, _BLOCK) - 1)
        while begins:
            edges[uint64(count)] = block + trailing_zeros(begins)
            count, begins = count + 1, begins & begins - 1
    edges[uint64(count)] = stop
    # With no branch to mispredict, the processor can wait for many slots at once.
    for piece in range(count):
        found[piece] = key = _key(data, edges[piece], edges[piece + 1])
        prefetch_slot(finder.cache, key)
    for piece in range(count):
        found[piece] = cached(finder.cache, uint64(found[piece]))
    return count


@section
def find_words(finder: WordFinder, data: np.ndarray, start: int, stop: int, room: Words) -> int:
    """Return the number of ids. An unknown word's is `finder.words` plus its token's place."""
    ids, tokens, edges, found = room.ids, room.tokens, room.edges, room.found
    edges[0], edges[1], found[0] = start, stop, -1
    # Cutting needs room for the pieces, and reads a block past the text's end.
    cuts = 0 < stop - start <= len(found) - 2 and stop + _BLOCK <= len(data)
    count, split = 0, as_int64(0)
    for piece in range(_look_up(finder, data, start, stop, room) if cuts else 1):
        word = found[piece]
        if word >= 0:
            ids[uint64(count)], count = word, count + 1
            continue
        left, right, first = edges[piece], edges[piece + 1], split
        split = split_into(data, left, right, finder.table, tokens, split)
        for token in range(first, split):
            word = find(finder.slots, tokens.keys[uint64(token)])
            ids[uint64(count)], count = word if word >= 0 else finder.words + token, count + 1
        if cuts and split == first + 1 and word >= 0 and right - left <= _LONGEST:
            put_in_cache(finder.cache, _key(data, left, right), word)
    return count
