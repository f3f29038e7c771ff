"""The classifier's training examples, and what is counted on them before training starts."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.classifier.network import Network
from lexloom.nn.pooling import scale_for, total_of
from lexloom.runtime.intrinsics import BLOCK, copy_block, prefetch
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.randomness import random_bits, random_share
from lexloom.runtime.vector import ZERO, copy


class Examples(NamedTuple):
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
def measure(
    network: Network,
    examples: Examples,
    missing: np.ndarray,
    word_mass: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Fill in each example's scale and number of rows. `word_mass` has subwords folded in."""
    words = len(examples.subword_offsets) - 1
    for example in range(len(sizes)):
        bag = examples.rows[examples.offsets[example] : examples.offsets[example + 1]]
        mass = total_of(word_mass, bag) + network.missing_mass * float32(missing[example])
        examples.scales[example] = scale_for(mass, network.pooling)
        size = len(bag)
        for row in bag:
            if row < words:
                size += examples.subword_offsets[row + 1] - examples.subword_offsets[row]
        sizes[example] = size


@kernel
def gather(examples: Examples, example: int, dropout: float32, key: uint64, out: np.ndarray) -> int:
    """Put the example's rows in `out`, less those that dropout hides. Return their number.

    `out` needs room for BLOCK more, and so does the list of subwords.
    """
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


@inline
def prefetch_examples(examples: Examples, order: np.ndarray, position: int) -> None:
    """Start fetching what the next examples need: the processor cannot guess a shuffle."""
    later = order[min(position + 8, len(order) - 1)]
    prefetch(examples.offsets, later)
    prefetch(examples.target_offsets, later)
    prefetch(examples.scales, later)
    prefetch(examples.weights, later)
    sooner = order[min(position + 4, len(order) - 1)]
    prefetch(examples.targets, examples.target_offsets[sooner])
    for ahead in range(0, 64, 16):
        prefetch(examples.rows, examples.offsets[sooner] + ahead)
    following = order[min(position + 1, len(order) - 1)]
    if len(examples.subwords):
        words = len(examples.subword_offsets) - 1
        for row in examples.rows[examples.offsets[following] : examples.offsets[following + 1]]:
            prefetch(examples.subwords, examples.subword_offsets[uint64(min(row, words))])


@kernel
def count_labels(
    examples: Examples, chosen: np.ndarray, seen: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> None:
    """Add to counts (F, 1 + labels): each row's texts, then its texts with each label.

    `seen` holds the last example to have had each row, and starts as -1. Without columns for the
    labels, only texts are counted.
    """
    for position, example in enumerate(chosen):
        prefetch_examples(examples, chosen, position)
        first, last = examples.target_offsets[example], examples.target_offsets[example + 1]
        count = 0
        for row in rows[: gather(examples, example, ZERO, uint64(0), rows)]:
            rows[uint64(count)] = row
            count += seen[uint64(row)] != example
            seen[uint64(row)] = example
        for row in rows[:count]:
            counts[uint64(row), 0] += 1
        for target in examples.targets[first : last if counts.shape[1] > 1 else first]:
            for row in rows[:count]:
                counts[uint64(row), uint64(1 + target)] += 1


@kernel
def label_divergence(
    counts: np.ndarray, prior: np.ndarray, smoothing: float, out: np.ndarray
) -> None:
    """How far each row's labels stray from the prior, as a Kullback-Leibler divergence.

    A single column counts the second of two labels, and leaves the other texts to the first.
    """
    for row in range(len(counts)):
        total, seen, divergence, absent = smoothing, 0.0, 0.0, 1.0
        binary = counts.shape[1] == 2
        for label in range(1, counts.shape[1]):
            seen += counts[row, label]
        total += counts[row, 0] if binary else seen
        for label in range(len(prior)):
            count = counts[row, label] if binary else counts[row, 1 + label]
            count -= counts[row, 1] * (binary and label == 0)
            if count:
                share = (count + smoothing * prior[label]) / total
                divergence += share * math.log(share / prior[label])
                absent -= prior[label]
        # Every label that the row never met has the same ratio to its prior.
        out[row] = divergence + absent * smoothing / total * math.log(smoothing / total)
