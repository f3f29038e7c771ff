"""An open-addressing hash table from 64-bit keys to ids, for words and n-grams alike.

A slot holds a tag of 36 bits and an id of 28. Keys are worked out afresh when a model loads, so no
file depends on them.
"""

import numpy as np
from numpy import uint64

from lexloom.runtime.intrinsics import prefetch
from lexloom.runtime.kernel import inline, kernel

EMPTY_KEY = uint64(0x243F6A8885A308D3)
_MULTIPLIER = uint64(0x9E3779B97F4A7C15)
_INVERSE = uint64(pow(int(_MULTIPLIER), -1, 2**64))
_ID_BITS = uint64(28)
_ID_MASK = uint64(2**28 - 1)
_TAG_BITS = uint64(36)
_BUCKET = 4  # Slots.


def empty_slots(capacity: int) -> np.ndarray:
    """Room for `capacity` keys: at most half full, and a quarter while it fits in cache."""
    size = 1 << (2 * capacity + min(2 * capacity, 2**15) + 8).bit_length()
    slots = np.zeros(size + _BUCKET, uint64)
    return slots[-slots.ctypes.data // 8 % _BUCKET :][:size]  # No bucket spans two cache lines.


def build_slots(keys: np.ndarray, capacity: int = 0) -> np.ndarray:
    """A table in which `keys[i]` has the id `i`."""
    slots = empty_slots(max(capacity, len(keys)))
    add_all(slots, keys)
    return slots


@inline
def extend_key(key: uint64, symbol: int) -> uint64:
    """The key of a sequence, from the key of all but its last symbol."""
    return (key ^ uint64(symbol)) * _MULTIPLIER


@inline
def shorten_key(key: uint64, symbol: int) -> uint64:
    """Undo `extend_key`."""
    return key * _INVERSE ^ uint64(symbol)


@inline
def _slot(slots: np.ndarray, key: uint64) -> uint64:
    return (key * _MULTIPLIER >> _TAG_BITS) & uint64(len(slots) - 1)


@inline
def _tag(key: uint64) -> uint64:
    """The key's bits folded into the upper 36, plus one. Its slot holds this plus its id."""
    return (key ^ key << _ID_BITS) & ~_ID_MASK | uint64(1)


@inline
def _id(untagged: uint64) -> int:
    """From a slot less a key's tag. An empty slot, or another key's, leaves too large a number."""
    return int(np.int64(untagged) if untagged < _ID_MASK else -1)


@inline
def prefetch_slot(slots: np.ndarray, key: uint64) -> None:
    """Start fetching the slot that a search for `key` will read."""
    prefetch(slots, np.int64(_slot(slots, key)))


@inline
def _search(slots: np.ndarray, key: uint64) -> tuple[uint64, int]:
    """The first slot of the bucket that holds `key` or has room for it, and its id or -1."""
    last, tag = uint64(len(slots) - _BUCKET), _tag(key)
    place = _slot(slots, key) & last
    while True:
        # A bucket is seldom full, so one test of all its slots nearly always ends the search,
        # which keeps the branch predictable.
        nearest = slots[place] - tag
        for offset in range(1, _BUCKET):
            nearest = min(nearest, slots[place + uint64(offset)] - tag)
        if min(slots[place + uint64(_BUCKET - 1)], nearest >> _ID_BITS) == 0:
            return place, _id(nearest)
        place = (place + uint64(_BUCKET)) & last


@inline
def find(slots: np.ndarray, key: uint64) -> int:
    """The id of `key`, or -1."""
    return _search(slots, key)[1]


@inline
def find_or_add(slots: np.ndarray, key: uint64, new_id: int) -> int:
    """The id of `key`, which becomes `new_id` if it had none."""
    place, found = _search(slots, key)
    if found >= 0:
        return found
    taken = uint64(0)
    for offset in range(_BUCKET - 1):
        taken += uint64(slots[place + uint64(offset)] != 0)
    slots[place + taken] = _tag(key) + uint64(new_id)
    return new_id


@inline
def cached(slots: np.ndarray, key: uint64) -> int:
    """As `find`, in a direct-mapped cache: a key has one slot, which the next may take over."""
    return _id(slots[_slot(slots, key)] - _tag(key))


@inline
def put_in_cache(slots: np.ndarray, key: uint64, number: int) -> None:
    slots[_slot(slots, key)] = _tag(key) + uint64(number)


@kernel
def add_all(slots: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        prefetch_slot(slots, keys[min(index + 16, len(keys) - 1)])
        find_or_add(slots, keys[index], index)


@kernel
def find_all(slots: np.ndarray, keys: np.ndarray, ids: np.ndarray) -> None:
    for index in range(len(keys)):
        ids[index] = find(slots, keys[index])


@kernel
def sequence_keys(
    symbols: np.ndarray, starts: np.ndarray, stops: np.ndarray, keys: np.ndarray
) -> None:
    """The key of each `symbols[start:stop]`."""
    for index in range(len(keys)):
        key = EMPTY_KEY
        for position in range(starts[index], stops[index]):
            key = extend_key(key, symbols[position])
        keys[index] = key
