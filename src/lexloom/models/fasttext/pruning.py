"""The few buckets that a pruned model keeps, each under a new row."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.models.fasttext.matrices import RowLists
from lexloom.runtime.kernel import kernel
from lexloom.text.index import build_slots, find, prefetch_slot

_SIEVE_BITS = 2**21  # One for each of the usual two million buckets. It stays in cache.


class KeptRows(NamedTuple):
    sieve: np.ndarray  # Most rows were dropped, and a clear bit here says so without a search.
    slots: np.ndarray
    new_rows: np.ndarray

    @classmethod
    def of_buckets(cls, pairs: np.ndarray, words: int) -> "KeptRows":
        old, new = (np.append(np.arange(words), words + column) for column in pairs.T)
        sieve = np.zeros(_SIEVE_BITS, np.bool_)
        sieve[old % _SIEVE_BITS] = True
        return cls(np.packbits(sieve, bitorder="little"), build_slots(old.astype(uint64)), new)


@kernel
def prune(kept: KeptRows, lists: RowLists) -> None:
    """Renumber the rows that were kept, in place, and drop the others."""
    (rows, offsets), start, count = lists, 0, 0
    for index in range(1, len(offsets)):
        first = sieved = count
        for place in range(start, offsets[index]):
            row = rows[uint64(place)]
            rows[uint64(sieved)], bit = row, row & (_SIEVE_BITS - 1)
            sieved += np.int64(kept.sieve[uint64(bit >> 3)]) >> (bit & 7) & 1
        for row in rows[first:sieved]:
            prefetch_slot(kept.slots, uint64(row))
        for row in rows[first:sieved]:
            found = find(kept.slots, uint64(row))
            if found >= 0:
                rows[uint64(count)] = kept.new_rows[uint64(found)]
                count += 1
        start, offsets[index] = offsets[index], count
