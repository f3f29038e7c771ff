"""The few buckets that a pruned model keeps, each under a new row."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.models.fasttext.matrices import RowLists
from lexloom.runtime.kernel import kernel
from lexloom.text.index import build_slots, find, prefetch_slot

_FILTER_BITS = 2**21  # One for each of the usual two million buckets. It stays in cache.


class KeptRows(NamedTuple):
    # A Bloom filter with one hash. Most rows were dropped, and a clear bit spares the search.
    bloom: np.ndarray
    slots: np.ndarray
    new_rows: np.ndarray

    @classmethod
    def of_buckets(cls, pairs: np.ndarray, words: int) -> "KeptRows":
        old, new = (np.append(np.arange(words), words + column) for column in pairs.T)
        bloom = np.zeros(_FILTER_BITS, np.bool_)
        bloom[old % _FILTER_BITS] = True
        return cls(np.packbits(bloom, bitorder="little"), build_slots(old.astype(uint64)), new)


@kernel
def prune(kept: KeptRows, lists: RowLists) -> None:
    """Renumber the rows that were kept, in place, and drop the others."""
    (rows, offsets), start, count = lists, 0, 0
    for index in range(1, len(offsets)):
        first = passed = count
        for place in range(start, offsets[index]):
            row = rows[uint64(place)]
            rows[uint64(passed)], bit = row, row & (_FILTER_BITS - 1)
            passed += np.int64(kept.bloom[uint64(bit >> 3)]) >> (bit & 7) & 1
        for row in rows[first:passed]:
            prefetch_slot(kept.slots, uint64(row))
        for row in rows[first:passed]:
            found = find(kept.slots, uint64(row))
            if found >= 0:
                rows[uint64(count)] = kept.new_rows[uint64(found)]
                count += 1
        start, offsets[index] = offsets[index], count
