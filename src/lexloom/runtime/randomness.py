"""Counter-based random numbers: each is a function of a key, so any step can be replayed."""

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import as_int64, inline, kernel

# A block of this many ids is one read from a disk, and a buffer of such blocks is 128 MB.
BLOCK_IDS, BUFFER_BLOCKS = 2**15, 1024


@inline
def random_bits(key: uint64, counter: int) -> uint64:
    """64 random bits, by the SplitMix64 finaliser. They also serve as a key for further draws."""
    bits = uint64(key) + uint64(counter + 1) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inline
def random_share(key: uint64, counter: int) -> np.float32:
    """A number in [0, 1), from 32-bit steps alone so that loops over `counter` vectorise."""
    bits = np.uint32(np.uint32(key) + np.uint32(counter) * np.uint32(0x9E3779B9))
    bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(bits >> np.uint32(8))) * np.float32(2.0**-24)


@kernel
def shuffled(position: int, length: int, key: uint64) -> int:
    """Item `position` of a random order of `range(length)`, with no array to hold the order.

    A Feistel network permutes the next power of two; cycle walking brings it within `length`.
    """
    width = 2
    while 1 << width < length:
        width += 1
    while True:
        low_width = width // 2
        for stage in range(4):
            low = position & ((1 << low_width) - 1)
            noise = as_int64(random_bits(key, low * 4 + stage) >> uint64(1))
            high = ((position >> low_width) ^ noise) & ((1 << (width - low_width)) - 1)
            position = low << (width - low_width) | high
            low_width = width - low_width
        if position < length:
            return position


@kernel
def block_shuffled(position: int, length: int, block: int, key: uint64) -> int:
    """As `shuffled`, but what is longer than a shuffle buffer is visited in long runs.

    The blocks are shuffled, and then the items within each bufferful of them. So a buffer mixes all
    parts of a sorted file, and only its blocks need be in memory (CorgiPile; Xu et al. 2022).
    """
    buffers = -(-length // (block * BUFFER_BLOCKS))
    size = -(-length // buffers)
    start = position - position % size
    place = start + shuffled(position - start, min(size, length - start), key + uint64(start))
    if buffers > 1 and place < length - length % block:
        return shuffled(place // block, length // block, ~key) * block + place % block
    return place
