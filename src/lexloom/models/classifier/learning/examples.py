"""The classifier's training examples, and the chunks of them that steps read."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.classifier.network import BagNetwork, bag_scale
from lexloom.runtime.intrinsics import BLOCK, copy_block, prefetch
from lexloom.runtime.kernel import kernel, section
from lexloom.runtime.randomness import random_bits, random_share
from lexloom.runtime.vector import copy

_CHUNK_ROWS = 2**17
_CHUNK_EXAMPLES = 2000  # Few enough that Ctrl-C need not wait, however many labels there are.


class LabelledBags(NamedTuple):
    """Ragged lists, each as values and offsets. A word's row brings its subwords' rows along."""

    rows: np.ndarray
    offsets: np.ndarray
    subwords: np.ndarray
    subword_offsets: np.ndarray
    targets: np.ndarray
    target_offsets: np.ndarray
    scales: np.ndarray
    weights: np.ndarray


@kernel
def measure(network: BagNetwork, examples: LabelledBags, missing: np.ndarray) -> None:
    """Fill in each example's scale. The network's weights have subwords folded in."""
    for example in range(len(missing)):
        bag = examples.rows[examples.offsets[example] : examples.offsets[example + 1]]
        examples.scales[example] = bag_scale(network, bag, missing[example])


@kernel
def count_rows(examples: LabelledBags, sizes: np.ndarray) -> None:
    """How many rows `_gather` finds for each example."""
    words = len(examples.subword_offsets) - 1
    for example in range(len(sizes)):
        bag = examples.rows[examples.offsets[example] : examples.offsets[example + 1]]
        size = len(bag)
        for row in bag if len(examples.subwords) else bag[:0]:
            if row < words:
                size += examples.subword_offsets[row + 1] - examples.subword_offsets[row]
        sizes[example] = size


class Chunk(NamedTuple):
    """Examples end to end, with their words' subwords and without the rows that dropout hides."""

    order: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray


def chunk_length(sizes: np.ndarray) -> int:
    """Examples enough to outweigh a call, whose rows still fit in cache."""
    return int(min(_CHUNK_ROWS / (sizes.mean() + 1) + 1, _CHUNK_EXAMPLES))


def gather(
    examples: LabelledBags, order: np.ndarray, sizes: np.ndarray, dropout: float32, keys: np.ndarray
) -> Chunk:
    """`sizes` are from `count_rows`. Each example in `order` has a key for its dropout."""
    rows = np.empty(sizes[order].sum() + BLOCK, np.int32)
    chunk = Chunk(order, rows, np.zeros(len(order) + 1, np.int64))
    _gather_all(examples, dropout, keys, chunk)
    return chunk


@kernel
def _gather_all(examples: LabelledBags, dropout: float32, keys: np.ndarray, out: Chunk) -> None:
    for position, example in enumerate(out.order):
        _prefetch_examples(examples, out.order, position)
        start = out.offsets[position]
        count = _gather(examples, example, dropout, keys[position], out.rows[start:])
        out.offsets[position + 1] = start + count


@section
def _gather(
    examples: LabelledBags, example: int, dropout: float32, key: uint64, out: np.ndarray
) -> int:
    """Returns the number of rows. `out` needs room for BLOCK more, and so do the subwords."""
    bag = examples.rows[examples.offsets[example] : examples.offsets[example + 1]]
    copy(bag, out[: len(bag)])
    count, words = len(bag), len(examples.subword_offsets) - 1
    if len(examples.subwords):
        for row in bag:
            if row < words:
                start = examples.subword_offsets[uint64(row)]
                size = examples.subword_offsets[uint64(row + 1)] - start
                for offset in range(0, size, BLOCK):
                    copy_block(examples.subwords, start + offset, out, count + offset)
                count += size
    # Drawing the few rows to hide is quicker than a draw for each row.
    hidden = min(int(float32(count) * dropout + random_share(key, 0)), count) if dropout else 0
    for draw in range(hidden):
        place = (random_bits(key, draw) >> uint64(32)) * uint64(count) >> uint64(32)
        count -= 1
        out[place] = out[uint64(count)]
    return count


@section
def _prefetch_examples(examples: LabelledBags, order: np.ndarray, position: int) -> None:
    """Start fetching what the next examples need: the processor cannot guess a shuffle."""
    later = order[min(position + 8, len(order) - 1)]
    prefetch(examples.offsets, later)
    sooner = order[min(position + 4, len(order) - 1)]
    for ahead in range(0, 64, 16):
        prefetch(examples.rows, examples.offsets[sooner] + ahead)
    following = order[min(position + 1, len(order) - 1)]
    if len(examples.subwords):
        words = len(examples.subword_offsets) - 1
        for row in examples.rows[examples.offsets[following] : examples.offsets[following + 1]]:
            prefetch(examples.subwords, examples.subword_offsets[uint64(min(row, words))])
