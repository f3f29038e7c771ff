"""Sorts words into classes by the exchange algorithm (Kneser and Ney 1993).

Each word in turn moves to the class that most raises the likelihood of a bigram model of classes,
less a penalty for the rows that scoring will then read. V: words, C: classes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import int32, int64, uint64
from scipy import sparse

from lexloom.models.language_model.windows import Targets, Windows, read_contexts, read_targets
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.runtime.threads import spans

_MOST_EXAMPLES = 4_000_000  # Counting their bigrams takes about 50 bytes for each.
_WORDS_PER_CALL = 4096
_TABLED_COUNTS = 2**16


class WordClasses(NamedTuple):
    """Class c has the words `members[starts[c] : starts[c + 1]]`."""

    of_word: np.ndarray  # (V,)
    place: np.ndarray  # (V,): each word's among the members of its class.
    members: np.ndarray  # (V,)
    starts: np.ndarray  # (C + 1,)

    @classmethod
    def of(cls, of_word: np.ndarray) -> "WordClasses":
        members = np.argsort(of_word, kind="stable").astype(int32)
        starts = np.r_[0, np.bincount(of_word).cumsum()]
        place = (np.argsort(members) - starts[of_word]).astype(int32)
        return cls(of_word, place, members, starts)


class _Bigrams(NamedTuple):
    """The bigrams as seen from one of their two words, in compressed sparse rows."""

    offsets: np.ndarray
    neighbours: np.ndarray
    counts: np.ndarray
    pairs: np.ndarray  # (C, C): the neighbour's class, then the word's.
    totals: np.ndarray  # (C,): by the word's class.
    around: np.ndarray  # (C,): the neighbours of the word that is being moved, by class.


class _Exchange(NamedTuple):
    after: _Bigrams
    before: _Bigrams
    of_word: np.ndarray
    sizes: np.ndarray
    gains: np.ndarray
    x_log_x: np.ndarray
    size_penalty: float
    alone: int  # The first classes, which each keep their one word to themselves.


def learn_classes(
    windows: Windows, counts: np.ndarray, classes: int, passes: int, size_penalty: float
) -> np.ndarray:
    """Each word's class; none is empty. The penalty is in nats per word in a target's class."""
    order, ranks = np.argsort(-counts, kind="stable"), np.arange(len(counts))
    # A word that is commoner than an average class is alone in one, and needs no second softmax.
    alone = int((counts * classes > counts.sum()).sum())
    # The others start from the split that is cheapest to score: equal sums of the counts' roots.
    roots = np.sqrt(counts[order[alone:]] + 1.0)
    shared = (classes - alone) * (roots.cumsum() - roots) / roots.sum() + 1e-9
    wanted = np.r_[:alone, alone + shared.astype(int64)]
    of_word = np.empty(len(counts), int32)
    of_word[order] = np.minimum.accumulate(wanted - ranks) + ranks
    if passes and 1 < classes < len(counts):
        bigrams, tabled = _count_bigrams(windows, len(counts)), np.arange(_TABLED_COUNTS)
        after, before = (
            _by_class(matrix, of_word, classes) for matrix in (bigrams, bigrams.T.tocsr())
        )
        x_log_x = tabled * np.log(np.maximum(tabled, 1))
        sizes, gains = np.bincount(of_word), np.zeros(classes)
        state = _Exchange(after, before, of_word, sizes, gains, x_log_x, size_penalty, alone)
        for start, stop in passes * spans(len(counts), _WORDS_PER_CALL):
            _move_words(state, order[start:stop])
    return of_word


def _count_bigrams(windows: Windows, words: int) -> sparse.csr_array:
    """Of an even sample of the examples. A word that follows itself says nothing of its class."""
    examples = np.arange(0, windows.size, -(-windows.size // _MOST_EXAMPLES))
    room = len(windows.targets) if windows.grouped else len(examples)
    targets = Targets(np.empty(room, int32), np.zeros(len(examples) + 1, int64))
    nearest = np.empty((len(examples), 1), int32)
    read_targets(windows, examples, targets)
    read_contexts(windows, examples, nearest)
    first = np.repeat(nearest[:, 0], np.diff(targets.offsets))
    second = targets.ids[: len(first)]
    bigrams = sparse.csr_array(((first != second).astype(int32), (first, second)), (words, words))
    bigrams.eliminate_zeros()
    return bigrams


def _by_class(bigrams: sparse.csr_array, of_word: np.ndarray, classes: int) -> _Bigrams:
    entries = bigrams.tocoo()
    cells = of_word[entries.col].astype(int64) * classes + of_word[entries.row]
    pairs = np.bincount(cells, entries.data, classes**2).astype(int64).reshape(classes, classes)
    rows = bigrams.indptr.astype(int64), bigrams.indices.astype(int32), bigrams.data.astype(int32)
    return _Bigrams(*rows, pairs, pairs.sum(axis=0), np.zeros(classes, int64))


@kernel
def _move_words(state: _Exchange, words: np.ndarray) -> None:
    after, before, table = state.after, state.before, state.x_log_x
    for word in words:
        if state.sizes[state.of_word[word]] == 1:
            continue
        _gather(after, word, state.of_word)
        count = _gather(before, word, state.of_word)
        _place(state, as_int64(state.of_word[word]), as_int64(-1))
        for group in range(len(state.gains)):
            # Bigrams inside the class are in one cell, which both sides would otherwise raise.
            inside = after.pairs[group, group]
            ahead, behind = after.around[group], before.around[group]
            overlap = _x_log_x_gain(table, inside + ahead, behind) - _x_log_x_gain(
                table, inside, behind
            )
            rows = before.totals[group] + (count + 1) * state.sizes[group]
            state.gains[group] = overlap - state.size_penalty * rows
        for side in (after, before):
            _add_gains(side, table, state.gains)
        best = state.alone
        for group in range(state.alone, len(state.gains)):
            best = group if state.gains[group] > state.gains[best] else best
        state.of_word[word] = best
        _place(state, best, as_int64(1))


@inline
def _x_log_x_gain(x_log_x: np.ndarray, count: int, added: int) -> float:
    """How much x log x grows when x goes from `count` to `count + added`."""
    if count + added < len(x_log_x):
        return float(x_log_x[uint64(count + added)] - x_log_x[uint64(count)])
    return (count + added) * math.log(count + added) - count * math.log(max(count, 1))


@inline
def _gather(side: _Bigrams, word: int, of_word: np.ndarray) -> int:
    """Count the word's neighbours by class, and return their total."""
    total = side.around[:] = 0
    for at in range(side.offsets[word], side.offsets[word + 1]):
        side.around[of_word[side.neighbours[at]]] += side.counts[at]
        total += side.counts[at]
    return total


@inline
def _place(state: _Exchange, group: int, sign: int) -> None:
    """Put the gathered word into a class or, with a sign of -1, take it out."""
    state.sizes[group] += sign
    for side, opposite in ((state.after, state.before), (state.before, state.after)):
        for other, count in enumerate(side.around):
            side.pairs[other, group] += sign * count
            opposite.pairs[group, other] += sign * count
            side.totals[group] += sign * count


@inline
def _add_gains(side: _Bigrams, x_log_x: np.ndarray, gains: np.ndarray) -> None:
    total = as_int64(0)
    for other, count in enumerate(side.around):
        total += count
        for group in range(len(gains) if count else 0):
            gains[group] += _x_log_x_gain(x_log_x, side.pairs[other, group], count)
    for group in range(len(gains)):
        gains[group] -= _x_log_x_gain(x_log_x, side.totals[group], total)
