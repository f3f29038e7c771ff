"""Finds texts that are nearly the same, by a MinHash of their pairs of neighbouring words.

Punctuation is ignored. A near copy has nearly all of the other text's pairs, and perhaps more. That
must also be so of the pairs with an uncommon word, so that a common footer alone makes no copy.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel, subroutine
from lexloom.runtime.threads import spans
from lexloom.runtime.vector import copy
from lexloom.text.corpus import Corpus
from lexloom.text.index import EMPTY_KEY, empty_slots, extend_key, find, find_or_add

_BINS, _EMPTY = 32, uint32(2**32 - 1)  # A pair's hash picks a bin by its top five bits.
_SPREAD = uint64(0xD6E8FEB86659FD93)
_PROBES = 10  # Keys that each text is looked up by.
_COMMON_SHARE, _COMMON_COUNT = 0.05, 20  # A word is common if it comes this often for each text.
_TEXTS_A_CALL = 2**14


class Tolerance(NamedTuple):
    """The pairs that a copy may lose and gain, for each that it keeps. A changed word loses two."""

    lost: float
    added: float


LOOSE, TIGHT = Tolerance(0.3, 2.0), Tolerance(0.1, 0.4)


class Texts(NamedTuple):
    ids: np.ndarray
    offsets: np.ndarray
    keys: np.ndarray  # Of each word: 0 for punctuation and the line end, and odd for a common one.

    @classmethod
    def of(cls, corpus: Corpus, reference: "Texts | None" = None) -> "Texts":
        """Which words are common is taken from `reference`, for texts to be compared with those."""
        keys = corpus.spellings.keys << uint64(1)
        if not corpus.screened:  # With every word common, only exact copies are found.
            return cls(corpus.ids, corpus.offsets, np.append(keys | uint64(1), uint64(0)))
        if reference:
            keys |= np.isin(keys | uint64(1), reference.keys[reference.keys & uint64(1) > 0])
        else:
            keys |= corpus.counts >= max(_COMMON_SHARE * len(corpus.offsets), _COMMON_COUNT)
        single = np.flatnonzero(np.diff(corpus.spellings.starts) == 2).tolist()
        keys[[word for word in single if _is_mark(corpus.words[word][0])]] = 0
        return cls(corpus.ids, corpus.offsets, np.append(keys, uint64(0)))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


class _Index(NamedTuple):
    slots: np.ndarray  # From a key to the first original that had it.
    # (originals + 1, 2, bins): of the uncommon pairs, and of all. The last is for the text in hand.
    signatures: np.ndarray
    bands: np.ndarray
    tolerance: Tolerance


class Originals:
    """Some texts, whose near copies can be looked up."""

    def __init__(self, texts: Texts, chosen: np.ndarray, tolerance: Tolerance = LOOSE) -> None:
        signatures = np.empty((len(chosen) + 1, 2, _BINS), uint32)
        slots = empty_slots(len(chosen) * (_PROBES + 1))
        self._index = _Index(slots, signatures, np.empty(_BINS, uint64), tolerance)
        # For each chosen text, the place among them of the first that it is a copy of, or its own.
        found = (self._search(texts, chosen[a:b], a) for a, b in spans(len(chosen), _TEXTS_A_CALL))
        self.firsts = np.concatenate([np.zeros(0, np.int32), *found])

    def copies_in(self, texts: Texts) -> np.ndarray:
        """Two rows: the texts that copy a chosen one, and the place of each one's original."""
        copies = [np.zeros((2, 0), np.int64)]
        for start, stop in spans(len(texts.offsets) - 1, _TEXTS_A_CALL):
            found = self._search(texts, part := np.arange(start, stop))
            copies.append(np.array([part, found])[:, found >= 0])
        return np.hstack(copies)

    def _search(self, texts: Texts, chosen: np.ndarray, first: int = -1) -> np.ndarray:
        found = np.empty(len(chosen), np.int32)
        _search(texts, np.asarray(chosen, np.int64), self._index, first, found)
        return found


@subroutine
def _sign(ids: np.ndarray, keys: np.ndarray, ignored: uint64, signature: np.ndarray) -> uint64:
    """The least hash in each bin, of the pairs whose keys do not both have the `ignored` bit.

    Returns a key of the whole text.
    """
    for place in range(_BINS):
        signature[place] = _EMPTY
    previous, whole = uint64(0), EMPTY_KEY
    for word in ids:
        key = keys[word]
        pair = extend_key(previous * _SPREAD, key)
        counts = (key != 0) & (previous != 0) & (previous & key & ignored == 0)
        at = pair >> uint64(59)
        signature[at] = min(signature[at], uint32(pair >> uint64(27)) if counts else _EMPTY)
        previous, whole = (key, extend_key(whole, key)) if key else (previous, whole)
    return whole


@inline
def _similar(first: np.ndarray, second: np.ndarray, tolerance: Tolerance) -> bool:
    same = only_first = only_second = 0
    for place in range(_BINS):
        same += (first[place] == second[place]) & (first[place] != _EMPTY)
        only_first += first[place] < second[place]
        only_second += second[place] < first[place]
    lost, added = min(only_first, only_second), max(only_first, only_second)
    return lost < tolerance.lost * same and added < tolerance.added * same


@inline
def _bands(signature: np.ndarray, bands: np.ndarray) -> int:
    """A key for each two neighbours among the filled bins. Returns their number."""
    count, previous = 0, uint64(0)
    for value in signature:
        bands[count] = previous << uint64(32) | uint64(value)
        count += value != _EMPTY
        previous = uint64(value) if value != _EMPTY else previous
    return count


@kernel
def _search(texts: Texts, chosen: np.ndarray, index: _Index, first: int, found: np.ndarray) -> None:
    """A text that copies none becomes an original, numbered from `first`, unless that is -1."""
    use_widest_vectors()
    uncommon, every, bands = index.signatures[-1, 0], index.signatures[-1, 1], index.bands
    for place, text in enumerate(chosen):
        ids = texts.ids[texts.offsets[text] : texts.offsets[text + 1]]
        whole = _sign(ids, texts.keys, uint64(1), uncommon)
        count, found[place] = _bands(uncommon, bands), find(index.slots, whole)
        for band in bands[: min(count, _PROBES) if found[place] < 0 else 0]:
            other = find(index.slots, band)
            if other >= 0 and _similar(uncommon, index.signatures[other, 0], index.tolerance):
                _sign(ids, texts.keys, uint64(0), every)  # Few texts get this far.
                if _similar(every, index.signatures[other, 1], index.tolerance):
                    found[place] = other
                    break
        if first >= 0 and found[place] < 0:
            found[place] = own = first + place
            copy(uncommon, index.signatures[own, 0])
            _sign(ids, texts.keys, uint64(0), index.signatures[own, 1])
            find_or_add(index.slots, whole, own)
            for band in bands[: min(count, _PROBES)]:
                find_or_add(index.slots, band, own)
