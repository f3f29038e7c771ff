"""The output layer in scoring: many softmaxes, laid out in tiles that stay in cache.

B: examples, O: width of a query, W: columns of a tile.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint64

from lexloom.models.language_model.network import Softmax
from lexloom.models.language_model.output import Buckets, sort_into
from lexloom.nn.softmax import LOWEST, add_bias
from lexloom.runtime.blas import matmul
from lexloom.runtime.intrinsics import (
    as_matrix,
    larger,
    prefetch,
    trailing_zeros,
    use_widest_vectors,
)
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.lanes import (
    LANES,
    add,
    add_exp,
    largest_lane,
    load,
    maximum,
    multiply_add,
    positive_lanes,
    repeat,
    store,
    sum_of_lanes,
)
from lexloom.runtime.vector import ZERO, copy, exp

# Sparse products keep a tile's sums in registers. BLAS needs larger tiles to reach its speed.
_SPARSE_TILE, _DENSE_TILE = (24, 5 * LANES), (512, 24 * LANES)
_BITS = 64
_AHEAD = 4  # Queries on their way from memory.


def aligned(*shape: int) -> np.ndarray:
    """Empty float32 room that starts a cache line. A load across two lines takes twice as long."""
    size = math.prod(shape)
    room = np.empty(size + LANES, float32)
    return room[-room.ctypes.data // 4 % LANES :][:size].reshape(shape)


class Tiles(NamedTuple):
    """Softmax k has the columns `starts[k]` to `starts[k + 1]`, padded to whole lanes.

    A softmax of one row is always 1, and has no columns.
    """

    starts: np.ndarray
    weights: np.ndarray  # An (O, W) matrix for each run of at most `width` of a softmax's columns.
    bias: np.ndarray
    sparse: bool  # Whether queries have many zeros, and nothing negative.
    examples: int  # That meet a tile at a time.
    width: int

    @classmethod
    def of(cls, layers: list[Softmax], sparse: bool) -> "Tiles":
        sizes = np.array([len(layer.bias) for layer in layers])
        starts = np.r_[0, (-(-sizes // LANES) * LANES * (sizes > 1)).cumsum()]
        depth, (examples, width) = layers[0].rows.shape[1], _SPARSE_TILE if sparse else _DENSE_TILE
        weights, bias = aligned(starts[-1] * depth), np.full(starts[-1], LOWEST)
        weights.fill(0)
        for layer, (start, stop) in zip(layers, pairwise(starts), strict=True):
            for first in range(start, stop, width):
                rows, part = (values[first - start :][:width] for values in layer)
                tile = weights[first * depth : min(first + width, stop) * depth]
                tile.reshape(depth, -1)[:, : len(rows)] = rows.T
                bias[first : first + len(part)] = part
        return cls(starts, weights, bias, sparse, examples, width)


class Queries(NamedTuple):
    values: np.ndarray  # (B, O)
    active: np.ndarray  # A bit for each value that is above zero.

    @classmethod
    def of(cls, values: np.ndarray) -> "Queries":
        queries = cls(values, np.empty((len(values), -(-values.shape[1] // _BITS)), int64))
        _mark_active(queries)
        return queries


class Choices(NamedTuple):
    """Each item asks for one example's probability of one column of one softmax."""

    examples: np.ndarray
    softmaxes: np.ndarray
    columns: np.ndarray


class _Running(NamedTuple):
    """For each choice: its logit, the largest so far, and the sum of exp(logit - largest)."""

    chosen: np.ndarray
    top: np.ndarray
    total: np.ndarray


class _Room(NamedTuple):
    buckets: Buckets  # The choices, by softmax.
    examples: np.ndarray  # Theirs, in that order.
    queries: np.ndarray
    logits: np.ndarray
    tops: np.ndarray


def log_softmax(tiles: Tiles, queries: Queries, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """The log probability of each choice, and that of the likeliest column of its softmax."""
    size = len(choices.examples)
    running = _Running(np.zeros(size, float32), np.zeros(size, float32), np.ones(size, float32))
    room = _Room(
        Buckets(np.empty(len(tiles.starts) + 1, int64), np.empty(size, int32)),
        np.empty(size, int32),
        aligned(tiles.examples, queries.values.shape[1]),
        aligned(tiles.examples, tiles.width),
        np.empty(tiles.examples, float32),
    )
    _run(tiles, queries, choices, room, running)
    best = -np.log(running.total)
    return running.chosen - running.top + best, best


@kernel
def _mark_active(queries: Queries) -> None:
    use_widest_vectors()
    depth = queries.values.shape[1]
    for example in range(len(queries.values)):
        for part in range(queries.active.shape[1]):
            bits = 0
            for unit in range(part * _BITS, min((part + 1) * _BITS, depth), LANES):
                lanes = load(queries.values[example], unit, depth - unit)
                bits |= positive_lanes(lanes) << (unit - part * _BITS)
            queries.active[example, part] = bits


@inline
def _sparse_logits(
    queries: Queries, example: int, tile: np.ndarray, bias: np.ndarray, out: np.ndarray
) -> float32:
    """The product with only the query's active values, plus the bias. Returns the largest."""
    width = len(out)
    a = b = c = d = e = repeat(ZERO)
    for part in range(queries.active.shape[1]):
        bits = queries.active[uint64(example), part]
        while bits:
            unit = part * _BITS + trailing_zeros(bits)
            bits &= bits - 1
            value, at = repeat(queries.values[uint64(example), uint64(unit)]), unit * width
            a = multiply_add(load(tile, at, LANES), value, a)
            if width > LANES:
                b = multiply_add(load(tile, at + LANES, LANES), value, b)
            if width > 2 * LANES:
                c = multiply_add(load(tile, at + 2 * LANES, LANES), value, c)
            if width > 3 * LANES:
                d = multiply_add(load(tile, at + 3 * LANES, LANES), value, d)
            if width > 4 * LANES:
                e = multiply_add(load(tile, at + 4 * LANES, LANES), value, e)
    highest = repeat(LOWEST)
    for index, lanes in enumerate((a, b, c, d, e)):
        if width > index * LANES:
            logits = add(lanes, load(bias, index * LANES, LANES))
            store(out, index * LANES, LANES, logits)
            highest = maximum(highest, logits)
    return largest_lane(highest)


@inline
def _find_logits(
    tiles: Tiles,
    first: int,
    queries: Queries,
    examples: np.ndarray,
    room: _Room,
    logits: np.ndarray,
) -> None:
    """Fill logits (B, W) from the tile that starts at column `first`, and note each row's top."""
    use_widest_vectors()
    (count, width), depth = logits.shape, queries.values.shape[1]
    tile, bias = as_matrix(tiles.weights[first * depth :], depth, width), tiles.bias[first:]
    if tiles.sparse:
        for row in range(count):
            coming = examples[min(row + _AHEAD, len(examples) - 1)]
            for unit in range(0, min(depth, _BITS), LANES):
                prefetch(queries.values, coming * depth + unit)
            room.tops[row] = _sparse_logits(queries, examples[row], tile, bias, logits[row])
        return
    for row in range(count):
        copy(queries.values[examples[row]], room.queries[row])
    matmul(room.queries[:count], tile, logits)
    for row in range(count):
        room.tops[row] = add_bias(logits[row], bias)


@inline
def _sum_of_exp(logits: np.ndarray, top: float32) -> float32:
    sums = repeat(ZERO)
    for at in range(0, len(logits), LANES):
        sums = add_exp(add(load(logits, at, LANES), repeat(-top)), sums)
    return sum_of_lanes(sums)


@kernel
def _run(tiles: Tiles, queries: Queries, choices: Choices, room: _Room, running: _Running) -> None:
    use_widest_vectors()
    sort_into(choices.softmaxes, room.buckets)
    bounds, order = room.buckets
    for at, item in enumerate(order):
        room.examples[at] = choices.examples[item]
    for softmax in range(len(tiles.starts) - 1):
        start, stop = tiles.starts[softmax], tiles.starts[softmax + 1]
        for done in range(bounds[softmax], bounds[softmax + 1], tiles.examples):
            items = order[done : min(done + tiles.examples, bounds[softmax + 1])]
            for first in range(start, stop, tiles.width):
                logits = as_matrix(room.logits, len(items), min(tiles.width, stop - first))
                _find_logits(tiles, first, queries, room.examples[done:], room, logits)
                for row in range(len(items)):
                    item, top, earlier = uint64(items[row]), room.tops[row], ZERO
                    if first > start:
                        top = larger(top, running.top[item])
                        earlier = running.total[item] * exp(running.top[item] - top)
                    running.top[item] = top
                    running.total[item] = earlier + _sum_of_exp(logits[row], top)
                    # An earlier tile leaves a wrong value, which the right one replaces.
                    column = start + choices.columns[item] - first
                    if column >= 0:
                        running.chosen[item] = logits[row, min(column, logits.shape[1] - 1)]
