"""N-grams of symbols: of word ids they are phrases, and of characters they are subwords."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import inline, kernel, subroutine
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.index import (
    EMPTY_KEY,
    build_slots,
    empty_slots,
    extend_key,
    find,
    find_or_add,
    prefetch_slot,
)

# N-grams are counted in parts of about this many occurrences, which bounds the memory they take.
_PART_SIZE = 2**22
# Each part reads the whole corpus. A corpus that would need more parts is counted lossily: a part
# forgets the rarer half of its n-grams whenever it has this many.
_MOST_PARTS, _MOST_NGRAMS = 8, 2**20
# Keys are hashed this many at a time, so that their slots can be prefetched together.
WINDOW = 256
_AHEAD = 16  # Slots that are prefetched before they are read. The processor would drop more.


class NgramIndex(NamedTuple):
    slots: np.ndarray
    shortest: int
    longest: int


def index_ngrams(ngrams: np.ndarray, shortest: int) -> NgramIndex:
    """Index the rows of `ngrams`, each of which is padded at its end with -1."""
    return NgramIndex(build_slots(keys_of(ngrams)), shortest, ngrams.shape[1])


def keys_of(ngrams: np.ndarray) -> np.ndarray:
    keys = np.empty(len(ngrams), uint64)
    ngram_keys(np.ascontiguousarray(ngrams.T, np.int32), keys)
    return keys


@kernel
def ngram_keys(columns: np.ndarray, keys: np.ndarray) -> None:
    """The key of each column, up to its padding."""
    for ngram in range(len(keys)):
        key = EMPTY_KEY
        for place in range(len(columns)):
            if columns[place, ngram] >= 0:
                key = extend_key(key, columns[place, ngram])
        keys[ngram] = key


@inline
def _key(symbols: np.ndarray, start: int, length: int) -> uint64:
    key = EMPTY_KEY
    for position in range(start, start + length):
        key = extend_key(key, symbols[uint64(position)])
    return key


@subroutine
def find_ngrams(
    symbols: np.ndarray,
    index: NgramIndex,
    keys: np.ndarray,
    found: np.ndarray,
    count: int,
    first_row: int,
) -> tuple[int, int]:
    """Add the rows of the n-grams in `symbols` to `found[:count]`; `keys` is scratch of WINDOW.

    Returns the new count, and the number of n-grams that the index lacks.
    """
    sought = count
    for first in range(0, len(symbols), WINDOW):
        window = symbols[first : first + WINDOW + index.longest]
        for length in range(1, min(index.longest, len(window)) + 1):
            size = min(WINDOW, len(window) - length + 1)
            for offset in range(size):
                key = keys[offset] if length > 1 else EMPTY_KEY
                keys[offset] = extend_key(key, window[uint64(offset + length - 1)])
            if length < index.shortest:
                continue
            for offset in range(min(size, _AHEAD)):
                prefetch_slot(index.slots, keys[offset])
            for offset in range(size):
                prefetch_slot(index.slots, keys[uint64(offset + _AHEAD) % uint64(WINDOW)])
                ngram = find(index.slots, keys[offset])
                found[uint64(count)] = first_row + ngram
                count += ngram >= 0
            sought += size
    return count, sought - count


class Sequences(NamedTuple):
    """Sequence i is `symbols[offsets[i] : offsets[i + 1] + overlap]`, and counts `weights[i]`."""

    symbols: np.ndarray
    offsets: np.ndarray
    overlap: int = 0
    weights: np.ndarray = np.zeros(0, np.int64)  # With none, each counts once.

    def chunk(self, first: int, last: int) -> "Sequences":
        weights = self.weights[first:last] if len(self.weights) else np.ones(last - first, np.int64)
        return self._replace(offsets=self.offsets[first : last + 1], weights=weights)


def count_ngrams(
    sequences: Sequences,
    shortest: int,
    longest: int,
    min_count: int,
    threads: int,
    most: float = math.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams seen at least `min_count` times, padded with -1, and their counts.

    Each task counts the n-grams of one length whose keys fall in one part, so tasks share nothing.
    The result does not depend on the number of threads. Only with a limit, about the `most` that
    are wanted, may a large corpus be counted lossily.
    """
    count = len(sequences.offsets) - 1
    occurrences = int(sequences.offsets[-1] - sequences.offsets[0]) + count * sequences.overlap
    parts = max(-(-occurrences // _PART_SIZE), threads if occurrences > _PART_SIZE // 16 else 1)
    if lossy := most < math.inf and occurrences > _MOST_PARTS * _PART_SIZE:
        parts = _MOST_PARTS

    def count_part(task: tuple[int, int]) -> np.ndarray:
        length, part = task
        slots, tally, size = empty_slots(0), np.empty((0, 3), np.int64), 0
        for span in spans(count, per_call):
            chunk = sequences.chunk(*span)
            if lossy and size > _MOST_NGRAMS:
                size = len(tally := _commonest(tally[:size], size // 2))
            room = size + int((np.diff(chunk.offsets) + chunk.overlap).clip(0).sum()) + 1
            if room > len(tally):
                tally = np.concatenate([tally[:size], np.empty((2 * room - size, 3), np.int64)])
                slots = build_slots(tally[:size, 2].astype(uint64), room * 3 // 2)
            pending = np.empty((WINDOW, 3), np.int64)
            size = _count(chunk, length, part, parts, slots, tally, size, pending)
        kept = tally[:size][tally[:size, 0] >= min_count]
        kept[:, 2] = length
        return _commonest(kept, int(most) // parts) if lossy else kept

    per_call = max(1, count * 2**16 // max(occurrences, 1))
    tasks = [(length, part) for length in range(longest, shortest - 1, -1) for part in range(parts)]
    tally = np.concatenate([np.empty((0, 3), np.int64), *run_tasks(count_part, tasks, threads)])
    counts, places, lengths = tally[np.argsort(tally[:, 1] * (longest + 1) + tally[:, 2])].T
    ngrams = np.empty((len(counts), longest), np.int32)
    for column in range(longest):
        symbols = sequences.symbols.take(places + column, mode="clip")
        ngrams[:, column] = np.where(column < lengths, symbols, -1)
    return ngrams, counts


def _commonest(tally: np.ndarray, most: int) -> np.ndarray:
    """At most that many rows, in their order. Those that tie at the cut all go."""
    if len(tally) <= most:
        return tally
    return tally[tally[:, 0] > np.partition(tally[:, 0], -most - 1)[-most - 1]]


@kernel
def _count(
    sequences: Sequences,
    length: int,
    part: int,
    parts: int,
    slots: np.ndarray,
    tally: np.ndarray,
    size: int,
    pending: np.ndarray,
) -> int:
    """Rows of `tally` and `pending` are (count, first place, key). Return the tally's new size."""
    waiting = 0
    for sequence, weight in enumerate(sequences.weights):
        stop = sequences.offsets[sequence + 1] + sequences.overlap
        for place in range(sequences.offsets[sequence], stop - length + 1):
            key = _key(sequences.symbols, place, length)
            row = pending[uint64(waiting)]
            row[0], row[1], row[2] = weight, place, key
            waiting += (key >> uint64(32)) * uint64(parts) >> uint64(32) == uint64(part)
            if waiting == len(pending):
                size, waiting = _add_pending(pending, slots, tally, size), 0
    return _add_pending(pending[:waiting], slots, tally, size)


@inline
def _add_pending(pending: np.ndarray, slots: np.ndarray, tally: np.ndarray, size: int) -> int:
    for index in range(len(pending)):
        prefetch_slot(slots, uint64(pending[index, 2]))
    for index in range(len(pending)):
        # The next free row is filled in case the n-gram is new, which spares a branch.
        tally[size, 0], tally[size, 1], tally[size, 2] = 0, pending[index, 1], pending[index, 2]
        ngram = find_or_add(slots, uint64(pending[index, 2]), size)
        tally[ngram, 0] += pending[index, 0]
        size += ngram == size
    return size
