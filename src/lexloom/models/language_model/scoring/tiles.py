"""The output layer in scoring: many softmaxes, laid out in tiles that stay in cache.

B: examples, O: width of a query, W: columns of a tile.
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
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, largest

UNITS = 64  # Of a query that are handled at a time, with a bit for each in one integer.
# Sparse products keep a tile's sums in registers. BLAS needs larger tiles to reach its speed.
_SPARSE_TILE, _DENSE_TILE = (64, 80), (512, 384)
_AHEAD = 4  # The prefetch distance, in queries.
_BITS, _NATS = float32(1 / math.log(2)), float32(math.log(2))  # In a nat, and in a bit.
_SAFE_LOGIT = 70  # With the largest this near to 0, float32 holds the sum of their exp2.


def aligned(*shape: int) -> np.ndarray:
    """An empty float32 array, aligned to a cache line. A load across two is twice as slow."""
    size = math.prod(shape)
    room = np.empty(size + LANES, float32)
    return room[-room.ctypes.data // 4 % LANES :][:size].reshape(shape)


class Tiles(NamedTuple):
    """Softmax k has the columns `starts[k]` to `starts[k + 1]`, padded to whole lanes.

    A softmax of one row is always 1, and has no columns. Logits are in bits, as exp2 is cheaper.
    """

    starts: np.ndarray
    weights: np.ndarray  # An (O, W) matrix for each run of at most `width` of a softmax's columns.
    bias: np.ndarray
    sparse: bool  # Whether queries have many zeros, and nothing negative.
    examples: int  # Multiplied by a tile at a time.
    width: int

    @classmethod
    def of(cls, layers: list[Softmax], sparse: bool) -> "Tiles":
        sizes = np.array([len(layer.bias) for layer in layers])
        starts = np.r_[0, (-(-sizes // LANES) * LANES * (sizes > 1)).cumsum()]
        depth, (examples, width) = layers[0].rows.shape[1], _SPARSE_TILE if sparse else _DENSE_TILE
        weights, bias = aligned(starts[-1] * depth), aligned(starts[-1])
        weights[:], bias[:] = 0, LOWEST
        for layer, (start, stop) in zip(layers, pairwise(starts), strict=True):
            for first in range(start, stop, width):
                rows, part = (values[first - start :][:width] for values in layer)
                tile = weights[first * depth : min(first + width, stop) * depth]
                tile.reshape(depth, -1)[:, : len(rows)] = rows.T * _BITS
                bias[first : first + len(part)] = part * _BITS
        return cls(starts, weights, bias, sparse, examples, width)


class Queries(NamedTuple):
    values: np.ndarray  # (B, O)
    active: np.ndarray  # A bit for each value that is above zero.

    @classmethod
    def around(cls, values: np.ndarray) -> "Queries":
        """With room for the bits, which only sparse tiles read."""
        return cls(values, np.empty((len(values), values.shape[1] // UNITS), int64))


class _Work(NamedTuple):
    """Item i is a column of a softmax, after the query `examples[i]`. The rest is scratch."""

    examples: np.ndarray
    softmaxes: np.ndarray
    columns: np.ndarray
    by_softmax: Buckets
    queries: np.ndarray
    logits: np.ndarray


class _Sums(NamedTuple):
    """For each item, over the tiles of its softmax so far."""

    chosen: np.ndarray  # Its column's logit.
    top: np.ndarray  # The largest logit.
    total: np.ndarray  # The sum of exp2(logit), or in dense tiles of exp2(logit - top).


def log_softmax(
    tiles: Tiles, queries: Queries, examples: np.ndarray, softmaxes: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the log probability of its column, and of its softmax's likeliest."""
    size, rows = len(examples), tiles.examples
    buckets = Buckets(np.empty(len(tiles.starts) + 1, int64), np.empty(size, uint32))
    gathered = np.empty((rows, queries.values.shape[1]), float32)
    work = _Work(examples, softmaxes, columns, buckets, gathered, aligned(rows, tiles.width))
    (chosen, top), total = np.zeros((2, size), float32), np.ones(size, float32)
    _run(tiles, queries, work, _Sums(chosen, top, total))
    if not tiles.sparse:
        return (chosen - top) * _NATS - np.log(total), -np.log(total)
    unsafe = np.flatnonzero(np.abs(top) > _SAFE_LOGIT)
    total[unsafe], top = 1, top * _NATS  # Those totals may have overflowed.
    # The total is only close to exact, yet no probability may pass 1.
    log_total = np.maximum(np.log(total), top)
    scores, best = chosen * _NATS - log_total, top - log_total
    if len(unsafe):
        items = examples[unsafe], softmaxes[unsafe], columns[unsafe]
        scores[unsafe], best[unsafe] = log_softmax(tiles._replace(sparse=False), queries, *items)
    return scores, best


@kernel
def _run(tiles: Tiles, queries: Queries, work: _Work, sums: _Sums) -> None:
    """Score the items that need one softmax a group at a time, so its tiles are read once."""
    use_widest_vectors()
    sort_into(work.softmaxes, work.by_softmax)
    (bounds, order), depth = work.by_softmax, queries.values.shape[1]
    for softmax in range(len(tiles.starts) - 1):
        start, stop = tiles.starts[softmax], tiles.starts[softmax + 1]
        for done in range(bounds[softmax], bounds[softmax + 1], tiles.examples):
            size = min(tiles.examples, bounds[softmax + 1] - done)
            for first in range(start, stop, tiles.width):
                width = min(tiles.width, stop - first)
                weights = as_matrix(tiles.weights[first * depth :], depth, width)
                bias = tiles.bias[first : first + width]
                tile = _Tile(weights, bias, first - start, order[done:], size)
                if not tiles.sparse:
                    _dense_tile(tile, queries, work, sums)
                elif width == 16:
                    _sparse_tile(tile, 16, queries, work, sums)
                elif width == 32:
                    _sparse_tile(tile, 32, queries, work, sums)
                elif width == 48:
                    _sparse_tile(tile, 48, queries, work, sums)
                elif width == 64:
                    _sparse_tile(tile, 64, queries, work, sums)
                else:
                    _sparse_tile(tile, 80, queries, work, sums)


class _Tile(NamedTuple):
    weights: np.ndarray  # (O, W)
    bias: np.ndarray
    offset: int  # Its first column in its softmax.
    items: np.ndarray  # The group's, and then those that follow, for prefetching.
    size: int  # Of the group.


@inline
def _dense_tile(tile: _Tile, queries: Queries, work: _Work, sums: _Sums) -> None:
    """An online softmax, which is safe for logits of any size."""
    use_widest_vectors()
    for row in range(tile.size):
        copy(queries.values[work.examples[tile.items[row]]], work.queries[row])
    logits = as_matrix(work.logits, tile.size, len(tile.bias))
    matmul(work.queries[: tile.size], tile.weights, logits)
    for row in range(tile.size):
        add_scaled(tile.bias, ONE, logits[row])
        item = tile.items[row]
        before = sums.top[item]
        _keep_logits(tile, logits[row], largest(logits[row]), work.columns[item], item, sums)
        totals, shift = lanes.repeat(ZERO), lanes.repeat(-sums.top[item])
        for at in range(0, len(tile.bias), LANES):
            powers = lanes.add(lanes.load(logits[row], at, LANES), shift)
            totals = lanes.add(totals, lanes.exp2(powers))
        earlier = sums.total[item] * np.exp2(before - sums.top[item]) if tile.offset else ZERO
        sums.total[item] = earlier + lanes.sum_of_lanes(totals)


@inline
def _sparse_tile(tile: _Tile, width: int, queries: Queries, work: _Work, sums: _Sums) -> None:
    """Multiply by only the active values. It is compiled for each `width`, a constant."""
    use_widest_vectors()
    values, active = queries
    for row in range(tile.size):
        item, ahead = tile.items[row], tile.items[uint64(min(row + _AHEAD, len(tile.items) - 1))]
        example, coming = uint64(work.examples[item]), work.examples[ahead]
        for unit in range(0, UNITS, LANES):
            prefetch(values, coming * values.shape[1] + unit)
        prefetch(active, coming * active.shape[1])
        column, logits = work.columns[item], lanes.load_strip(tile.bias, 0, width)
        for part in range(active.shape[1]):
            bits = active[example, part]
            while bits:
                unit = part * UNITS + trailing_zeros(bits)
                bits &= bits - 1
                value = values[example, uint64(unit)]
                logits = lanes.add_to_strip(tile.weights, unit * width, value, logits)
        lanes.store_strip(work.logits, 0, logits)
        tops = logits[0]
        for part in range(1, len(logits)):
            tops = lanes.maximum(tops, logits[part])
        _keep_logits(tile, work.logits[0], lanes.largest_lane(tops), column, item, sums)
        totals = lanes.exp2(logits[0])
        for part in range(1, len(logits)):
            totals = lanes.add(totals, lanes.exp2(logits[part]))
        sums.total[item] = lanes.sum_of_lanes(totals) + (sums.total[item] if tile.offset else ZERO)


@inline
def _keep_logits(
    tile: _Tile, logits: np.ndarray, top: float32, column: int, item: int, sums: _Sums
) -> None:
    # An earlier tile leaves a wrong value, which the right one replaces.
    logit = logits[min(uint64(column - tile.offset), uint64(len(tile.bias) - 1))]
    sums.chosen[item] = logit if column >= tile.offset else sums.chosen[item]
    sums.top[item] = larger(sums.top[item], top) if tile.offset else top
