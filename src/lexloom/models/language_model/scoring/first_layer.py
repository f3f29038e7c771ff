"""The hidden layer in scoring, with no product for each example.

The layer is linear in the table, so a word's product with it is made once for each place where the
word can stand. An example is then a sum of rows, and a decayed pool is a running sum.
P: places, which are the concatenated words and then the pools. H: hidden units.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64

from lexloom.models.language_model.dense import RELU, activate, is_sparse
from lexloom.models.language_model.network import WindowNetwork
from lexloom.models.language_model.scoring.tiles import UNITS, Queries, aligned
from lexloom.models.language_model.windows import Windows
from lexloom.runtime import lanes
from lexloom.runtime.intrinsics import prefetch, use_widest_vectors
from lexloom.runtime.kernel import kernel, section
from lexloom.runtime.lanes import LANES, add_to_strip, load_strip, store_strip
from lexloom.runtime.vector import ONE, ZERO

_AHEAD = 4  # The prefetch distance, in words.


class _Layer(NamedTuple):
    common: np.ndarray  # (words, P * H): the products of the commonest words.
    zeros: np.ndarray  # (H,): the bias that is left, as the nearest place's products include it.
    activation: int
    floor: float32  # Where the activation rectifies, 0.
    span: int  # Words that a pool holds.
    decays: np.ndarray  # For each pool, what is left of its sum after one more word.
    leaving: np.ndarray  # For each pool, what is left of a word as it passes out of the span.


class _Words(NamedTuple):
    """The word at position i has row `rows[i]` of the common and the rare products together."""

    rows: np.ndarray
    rare: np.ndarray
    line_ends: np.ndarray


class FirstLayer:
    """Keeps the products of the commonest words, in at most `most_bytes`."""

    def __init__(self, network: WindowNetwork, most_bytes: int) -> None:
        self._table, pools, width = network.table, network.pools, network.table.shape[1]
        by_place = network.hidden_weights.reshape(-1, width, len(network.hidden_bias)).copy()
        by_place[len(by_place) - len(pools) :] *= pools[:, :1, None]  # The nearest word's weight.
        self._weights = by_place.transpose(1, 0, 2).reshape(width, -1)
        self._bias = network.hidden_bias
        common = self._products(self._table[: most_bytes // self._weights[0].nbytes])
        span, decays = pools.shape[1], (pools[:, 1:2] / pools[:, :1]).ravel()
        zeros, floor = 0 * self._bias, float32(0 if is_sparse(network.activation) else -np.inf)
        self._layer = _Layer(common, zeros, network.activation, floor, span, decays, decays**span)

    def _products(self, vectors: np.ndarray) -> np.ndarray:
        products = aligned(len(vectors), self._weights.shape[1])
        np.matmul(vectors, self._weights, out=products)[:, : len(self._bias)] += self._bias
        return products

    def hidden(self, text: Windows, start: int, stop: int) -> Queries:
        """The activations of these examples of running text."""
        layer, earliest = self._layer, start - self._layer.span
        opening = np.full(int(earliest < 0), text.line_end, np.int32)
        words = np.concatenate([opening, text.stream[max(earliest, 0) : stop - 1]])
        rows = words.astype(uint32)  # A word with no vector is negative, and so counts as rare.
        outside, products = np.flatnonzero(rows >= len(layer.common)), layer.common[:0]
        if len(outside):
            rare, numbers = np.unique(words[outside], return_inverse=True)
            rows[outside] = len(layer.common) + numbers
            products = self._products(self._table[np.maximum(rare, 0)] * (rare >= 0)[:, None])
        pooled = aligned(len(layer.decays), len(layer.zeros))
        pooled[:] = 0
        hidden = Queries.around(aligned(len(words), len(layer.zeros)))
        _sum_rows(layer, _Words(rows, products, words == text.line_end), pooled, hidden)
        return Queries._make(values[start - stop :] for values in hidden)


@section
def _products_at(layer: _Layer, words: _Words, position: int) -> np.ndarray:
    row, common = words.rows[uint64(position)], len(layer.common)
    return layer.common[row] if row < common else words.rare[uint64(row - common)]


@kernel
def _sum_rows(layer: _Layer, words: _Words, pooled: np.ndarray, hidden: Queries) -> None:
    """Row i of `hidden` becomes the activations that follow word i."""
    use_widest_vectors()
    units, size, line_start = len(layer.zeros), layer.common.shape[1], 0
    concatenated = size // units - len(pooled)
    for position in range(len(words.rows)):
        coming = words.rows[uint64(min(position + _AHEAD, len(words.rows) - 1))] * size
        for offset in range(0, size, LANES):
            prefetch(layer.common, coming + offset)
        if words.line_ends[position]:
            line_start = position
        earlier, newest = position - line_start, _products_at(layer, words, position)
        for unit in range(0, units, UNITS):
            total = load_strip(newest, unit, UNITS)
            for back in range(1, min(concatenated, earlier + 1)):
                row = _products_at(layer, words, position - back)
                total = add_to_strip(row, back * units + unit, ONE, total)
            for pool in range(len(pooled)):
                at, decay = (concatenated + pool) * units + unit, layer.decays[pool]
                running = load_strip(newest, at, UNITS)
                running = add_to_strip(pooled[pool], unit, decay if earlier else ZERO, running)
                if earlier >= layer.span:
                    row = _products_at(layer, words, position - layer.span)
                    running = add_to_strip(row, at, -layer.leaving[pool], running)
                store_strip(pooled[pool], unit, running)
                total = add_to_strip(pooled[pool], unit, ONE, total)
            bits = 0
            for part, values in enumerate(total):
                values = lanes.maximum(lanes.repeat(layer.floor), values)
                lanes.store(hidden.values[position], unit + part * LANES, LANES, values)
                bits |= lanes.positive_lanes(values) << part * LANES
            hidden.active[position, unit // UNITS] = bits
        if layer.activation != RELU:
            activate(hidden.values[position : position + 1], layer.zeros, layer.activation)
