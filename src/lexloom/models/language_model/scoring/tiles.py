"""The output layer in scoring: many softmaxes, laid out in tiles that stay in cache.

B: examples, O: width of a query, W: columns of a tile, V: words.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float32, int64, uint32, uint64

from lexloom.models.language_model.network import Softmax
from lexloom.models.language_model.output import Buckets, sort_into
from lexloom.nn.softmax import LOWEST
from lexloom.runtime import lanes
from lexloom.runtime.blas import matmul
from lexloom.runtime.intrinsics import (
    as_matrix,
    larger,
    prefetch,
    trailing_zeros,
    use_widest_vectors,
)
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.lanes import LANES
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill

UNITS = 64  # Of a query that are handled at a time, with a bit for each in one integer.
# Sparse products keep a tile's sums in registers. BLAS needs larger tiles to reach its speed.
_SPARSE_TILE, _DENSE_TILE = (64, 80), (512, 384)
_AHEAD = 4  # The prefetch distance, in queries.
_SAFE_LOGITS = (-40, 70)  # With the largest between these, float32 holds the sum of their exp.


def aligned(*shape: int) -> np.ndarray:
    """An empty float32 array, aligned to a cache line. A load across two is twice as slow."""
    size = math.prod(shape)
    room = np.empty(size + LANES, float32)
    return room[-room.ctypes.data // 4 % LANES :][:size].reshape(shape)


class Tiles(NamedTuple):
    """Softmax k has the columns `starts[k]` to `starts[k + 1]`, padded to whole lanes.

    A softmax of one row is always 1, and has no columns.
    """

    softmax_of: np.ndarray  # (V,): the softmax that scores each word, and its column there.
    column_of: np.ndarray  # (V,)
    starts: np.ndarray
    weights: np.ndarray  # An (O, W) matrix for each run of at most `width` of a softmax's columns.
    bias: np.ndarray
    sparse: bool  # Whether queries have many zeros, and nothing negative.
    examples: int  # Multiplied by a tile at a time.
    width: int

    @classmethod
    def of(
        cls, layers: list[Softmax], softmax_of: np.ndarray, column_of: np.ndarray, sparse: bool
    ) -> "Tiles":
        sizes = np.array([len(layer.bias) for layer in layers])
        starts = np.r_[0, (-(-sizes // LANES) * LANES * (sizes > 1)).cumsum()]
        depth, (examples, width) = layers[0].rows.shape[1], _SPARSE_TILE if sparse else _DENSE_TILE
        weights, bias = aligned(starts[-1] * depth), aligned(starts[-1])
        weights[:], bias[:] = 0, LOWEST
        for layer, (start, stop) in zip(layers, pairwise(starts), strict=True):
            for first in range(start, stop, width):
                rows, part = (values[first - start :][:width] for values in layer)
                tile = weights[first * depth : min(first + width, stop) * depth]
                tile.reshape(depth, -1)[:, : len(rows)] = rows.T
                bias[first : first + len(part)] = part
        return cls(softmax_of, column_of, starts, weights, bias, sparse, examples, width)


class Queries(NamedTuple):
    values: np.ndarray  # (B, O)
    active: np.ndarray  # A bit for each value that is above zero.

    @classmethod
    def around(cls, values: np.ndarray) -> "Queries":
        """With room for the bits, which `mark_active` sets. Only sparse tiles read them."""
        return cls(values, np.empty((len(values), values.shape[1] // UNITS), int64))


@kernel
def mark_active(queries: Queries, start: int, stop: int) -> None:
    use_widest_vectors()
    for example in range(start, stop):
        for part in range(queries.active.shape[1]):
            strip, bits = lanes.load_strip(queries.values[example], part * UNITS, UNITS), 0
            for at, values in enumerate(strip):
                bits |= lanes.positive_lanes(values) << at * LANES
            queries.active[example, part] = bits


class _Group(NamedTuple):
    """For some examples that need one softmax: running sums over its tiles so far."""

    column: np.ndarray
    chosen: np.ndarray  # The logit in that column.
    top: np.ndarray
    shift: np.ndarray
    total: np.ndarray  # The sum of exp(logit - shift).
    queries: np.ndarray
    logits: np.ndarray


def log_softmax(
    tiles: Tiles, queries: Queries, examples: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each example, the log probability of its word's column, and of the likeliest one."""
    size, rows = len(examples), tiles.examples
    buckets = Buckets(np.empty(len(tiles.starts) + 1, int64), np.empty(size, uint32))
    chosen, top, shift, total = np.empty((4, rows), float32)
    gathered, logits = aligned(rows, queries.values.shape[1]), aligned(rows, tiles.width)
    group = _Group(np.empty(rows, int64), chosen, top, shift, total, gathered, logits)
    scores, best = np.empty((2, size), float32)
    in_order = np.zeros(size + _AHEAD, uint32)
    _run(tiles, queries, examples, words, buckets, in_order, group, scores, best)
    return scores, best


@kernel
def _run(
    tiles: Tiles,
    queries: Queries,
    examples: np.ndarray,
    words: np.ndarray,
    buckets: Buckets,
    in_order: np.ndarray,
    group: _Group,
    scores: np.ndarray,
    best: np.ndarray,
) -> None:
    """Sort the examples by softmax into `in_order`, and score them a group at a time."""
    use_widest_vectors()
    for item, word in enumerate(words):
        in_order[item] = tiles.softmax_of[uint32(max(word, 0))]
        scores[item] = best[item] = ZERO
    sort_into(in_order[: len(words)], buckets)
    bounds, order = buckets
    for at, item in enumerate(order):
        in_order[at] = examples[item]
    for softmax in range(len(tiles.starts) - 1):
        if tiles.starts[softmax] == tiles.starts[softmax + 1]:
            continue
        for done in range(bounds[softmax], bounds[softmax + 1], tiles.examples):
            items = order[done : min(done + tiles.examples, bounds[softmax + 1])]
            for row, item in enumerate(items):
                group.column[row] = tiles.column_of[uint32(max(words[item], 0))]
            _sum_group(tiles, softmax, queries, in_order[done : done + len(items) + _AHEAD], group)
            for row, item in enumerate(items):
                # The total is only close to exact, yet no probability may pass 1.
                top = group.top[row] - group.shift[row]
                log_total = larger(math.log(group.total[row]), top)
                scores[item] = group.chosen[row] - group.shift[row] - log_total
                best[item] = top - log_total


@inline
def _sum_group(
    tiles: Tiles, softmax: int, queries: Queries, examples: np.ndarray, group: _Group
) -> None:
    """Finding the largest logit first is slow, so it is subtracted only where exp needs that."""
    use_widest_vectors()
    start, stop, depth = tiles.starts[softmax], tiles.starts[softmax + 1], queries.values.shape[1]
    fill(group.shift, ZERO)
    for _ in range(2):
        fill(group.top, LOWEST)
        fill(group.total, ZERO)
        for first in range(start, stop, tiles.width):
            width, offset = min(tiles.width, stop - first), first - start
            weights = as_matrix(tiles.weights[first * depth :], depth, width)
            tile = _Tile(weights, tiles.bias[first : first + width], offset)
            if not tiles.sparse:
                _dense_tile(tile, queries, examples, group)
            elif width == 16:
                _sparse_tile(tile, 16, queries, examples, group)
            elif width == 32:
                _sparse_tile(tile, 32, queries, examples, group)
            elif width == 48:
                _sparse_tile(tile, 48, queries, examples, group)
            elif width == 64:
                _sparse_tile(tile, 64, queries, examples, group)
            else:
                _sparse_tile(tile, 80, queries, examples, group)
        safe = True
        for row in range(len(examples) - _AHEAD):
            if not _SAFE_LOGITS[0] < group.top[row] < _SAFE_LOGITS[1]:
                group.shift[row], safe = group.top[row], False
        if safe:
            return


class _Tile(NamedTuple):
    weights: np.ndarray  # (O, W)
    bias: np.ndarray
    offset: int  # Its first column in its softmax.


@inline
def _dense_tile(tile: _Tile, queries: Queries, examples: np.ndarray, group: _Group) -> None:
    use_widest_vectors()
    size, width = len(examples) - _AHEAD, len(tile.bias)
    for row in range(size):
        copy(queries.values[examples[row]], group.queries[row])
    logits = as_matrix(group.logits, size, width)
    matmul(group.queries[:size], tile.weights, logits)
    for row in range(size):
        add_scaled(tile.bias, ONE, logits[row])
        _add_logits(logits[row], width, tile.offset, group, row)


@inline
def _sparse_tile(
    tile: _Tile, width: int, queries: Queries, examples: np.ndarray, group: _Group
) -> None:
    """Multiply by only the active values. It is compiled for each `width`, a constant."""
    use_widest_vectors()
    values, active = queries
    for row in range(len(examples) - _AHEAD):
        example, coming = examples[row], examples[uint64(row + _AHEAD)]
        for unit in range(0, UNITS, LANES):
            prefetch(values, coming * values.shape[1] + unit)
        prefetch(active, coming * active.shape[1])
        logits = lanes.load_strip(tile.bias, 0, width)
        for part in range(active.shape[1]):
            bits = active[example, part]
            while bits:
                unit = part * UNITS + trailing_zeros(bits)
                bits &= bits - 1
                value = values[example, uint64(unit)]
                logits = lanes.add_to_strip(tile.weights, unit * width, value, logits)
        lanes.store_strip(group.logits, 0, logits)
        _add_logits(group.logits[0], width, tile.offset, group, row)


@inline
def _add_logits(logits: np.ndarray, width: int, offset: int, group: _Group, row: int) -> None:
    tops, totals, shift = lanes.repeat(LOWEST), lanes.repeat(ZERO), lanes.repeat(-group.shift[row])
    for at in range(0, width, LANES):
        values = lanes.load(logits, at, LANES)
        tops, totals = lanes.maximum(tops, values), lanes.add_exp(lanes.add(values, shift), totals)
    group.top[row] = larger(group.top[row], lanes.largest_lane(tops))
    group.total[row] += lanes.sum_of_lanes(totals)
    # An earlier tile leaves a wrong value, which the right one replaces.
    column = group.column[row] - offset
    logit = logits[min(uint64(column), uint64(width - 1))]
    group.chosen[row] = logit if column >= 0 else group.chosen[row]
