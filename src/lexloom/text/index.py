"""An open-addressing hash table from 64-bit keys to ids, for words and n-grams alike.

A slot holds 36 bits of the key and 28 of the id; the key's other bits chose the slot. Keys are
worked out afresh when a model loads, so no file depends on them.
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


def empty_slots(capacity: int) -> np.ndarray:
    """Room for `capacity` keys: at most half full, and a quarter while it fits in cache."""
    return np.zeros(1 << (2 * capacity + min(2 * capacity, 2**15) + 8).bit_length(), uint64)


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
def _mix(key: uint64) -> uint64:
    return (key ^ (key >> uint64(29))) * _MULTIPLIER


@inline
def _bucket(slots: np.ndarray, key: uint64) -> uint64:
    return (_mix(key) >> _TAG_BITS) & uint64(len(slots) - 1)


@inline
def prefetch_slot(slots: np.ndarray, key: uint64) -> None:
    """Start fetching the slot that a search for `key` will read."""
    prefetch(slots, np.int64(_bucket(slots, key)))


@inline
def _search(slots: np.ndarray, key: uint64) -> uint64:
    """The slot that holds `key`, or the empty one where it belongs."""
    place, tag = _bucket(slots, key), _mix(key) << _ID_BITS
    # Linear probing. One test finds a match or an empty slot, which keeps the branch predictable.
    while min(slots[place], (slots[place] ^ tag) >> _ID_BITS) != 0:
        place = (place + uint64(1)) & uint64(len(slots) - 1)
    return place


@inline
def find(slots: np.ndarray, key: uint64) -> int:
    """The id of `key`, or -1."""
    return int(np.int64(slots[_search(slots, key)] & _ID_MASK) - 1)


@inline
def find_or_add(slots: np.ndarray, key: uint64, new_id: int) -> int:
    """The id of `key`, which becomes `new_id` if it had none."""
    place = _search(slots, key)
    if slots[place] == 0:
        slots[place] = _mix(key) << _ID_BITS | uint64(new_id + 1)
    return int(np.int64(slots[place] & _ID_MASK) - 1)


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
