"""The pooling layer: a text's vector is the scaled sum of its rows of a table."""

from typing import Any

import numpy as np
from numpy import float32, uint64

from lexloom.runtime.intrinsics import prefetch, trailing_zeros, use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.lanes import LANES, load, multiply_add, repeat, store
from lexloom.runtime.vector import ONE, ZERO, add_scaled

POOLINGS = ("weighted", "mean", "sum")
WEIGHTED, MEAN, SUM = range(3)
_CACHED_VALUES = 2**22  # In a smaller table, prefetching costs more than it saves.
_AHEAD = 32  # The prefetch distance, in rows.


@inline
def total_of(values: np.ndarray, rows: np.ndarray) -> float32:
    total = ZERO
    for row in rows:
        total += values[uint64(row)]
    return total


@inline
def scale_for(total: float32, pooling: int) -> float32:
    """What a sum is multiplied by, from the `total` of its rows' squared weights."""
    if pooling == SUM or total <= ZERO:
        return ONE
    return ONE / (np.sqrt(total) if pooling == WEIGHTED else total)


@inline
def _add_lanes(table: np.ndarray, at: int, scales: Any, total: Any) -> Any:
    return multiply_add(load(table, at, table.size - at), scales, total)


@kernel
def pool(table: np.ndarray, rows: np.ndarray, scale: float32, pooled: np.ndarray) -> None:
    """A row past the end of the table counts as zeros."""
    use_widest_vectors()
    width = table.shape[1]
    if width == 1:  # Two labels need one column, and a loop over it would cost most of the time.
        total = ZERO
        for row in rows:
            total += table[uint64(row), 0] if row < len(table) else ZERO
        pooled[0] = total * scale
        return
    # Five sums in registers take a row of up to 80 columns in one visit, which is three times as
    # fast as one sum and five visits. Lanes past a row's end read the next row and are dropped,
    # since some processors are slow to leave lanes out.
    scales = repeat(scale)
    for first in range(0, width, 5 * LANES):
        left = width - first
        a = b = c = d = e = repeat(ZERO)
        for place, row in enumerate(rows):
            if table.size > _CACHED_VALUES:
                coming = rows[uint64(min(place + _AHEAD, len(rows) - 1))] * width + first
                for line in range(6):
                    prefetch(table, coming + min(line * LANES, left - 1))
            if row < len(table):
                at = row * width + first
                a = _add_lanes(table, at, scales, a)
                b = _add_lanes(table, at + LANES, scales, b) if left > LANES else b
                c = _add_lanes(table, at + 2 * LANES, scales, c) if left > 2 * LANES else c
                d = _add_lanes(table, at + 3 * LANES, scales, d) if left > 3 * LANES else d
                e = _add_lanes(table, at + 4 * LANES, scales, e) if left > 4 * LANES else e
        for index, lanes in enumerate((a, b, c, d, e)):
            if left > index * LANES:
                store(pooled, first + index * LANES, left - index * LANES, lanes)


@kernel
def pool_backward(
    rows: np.ndarray, weights: np.ndarray, scale: float32, dpooled: np.ndarray, out: np.ndarray
) -> None:
    """Add dpooled, times the scale and each row's weight, to those rows of `out`."""
    use_widest_vectors()
    if len(dpooled) == 1:
        change = dpooled[0] * scale
        for row in rows:
            out[uint64(row), 0] += change * weights[uint64(row)]
        return
    width = len(dpooled)
    for start in range(0, width, 32 * LANES):
        # Most labels take no part in most updates. A bit marks each run of columns that does.
        wanted = 0
        for column in range(start, min(start + 32 * LANES, width)):
            wanted |= (dpooled[uint64(column)] != ZERO) << ((column - start) // LANES)
        for row in rows:
            weight, left = repeat(scale * weights[uint64(row)]), wanted
            while left:
                first = start + LANES * trailing_zeros(left)
                # Lanes past the row's end add zeros to the next row.
                place, change = row * width + first, load(dpooled, first, width - first)
                size = out.size - place
                store(out, place, size, multiply_add(change, weight, load(out, place, size)))
                left &= left - 1


def folded(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A copy of the table in which row i has the rows `rows[offsets[i] : offsets[i + 1]]` added."""
    result = table.copy()
    if len(rows):
        _fold(table, rows, offsets, result)
    return result


@kernel
def _fold(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(offsets) - 1):
        pool(table, rows[offsets[index] : offsets[index + 1]], ONE, out[index])
        add_scaled(table[index], ONE, out[index])
