"""The pooling layer: a text's vector is the scaled sum of its rows of a table."""

import numpy as np
from numpy import float32, uint64

from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.machine import prefetch, use_widest_vectors
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill

POOLINGS = ("weighted", "mean", "sum")
WEIGHTED, MEAN, SUM = range(3)
_AHEAD = 8  # Rows that are on their way from memory while one is added.


@inline
def total_of(values: np.ndarray, rows: np.ndarray) -> float32:
    total = ZERO
    for row in rows:
        total += values[uint64(row)]
    return total


@inline
def scale_for(mass: float32, pooling: int) -> float32:
    """What a sum is multiplied by. A row's mass is its squared weight, or 1 in the textbook's."""
    if pooling == SUM or mass <= ZERO:
        return ONE
    return ONE / (np.sqrt(mass) if pooling == WEIGHTED else mass)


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
    fill(pooled, ZERO)
    for index in range(len(rows)):
        start = rows[min(index + _AHEAD, len(rows) - 1)] * width
        for column in range(0, min(width, 128), 16):
            prefetch(table, start + column)
        if rows[index] < len(table):
            add_scaled(table[uint64(rows[index])], scale, pooled)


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
    for row in rows:
        add_scaled(dpooled, scale * weights[uint64(row)], out[uint64(row)])


def folded(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A copy of the table in which row i has the rows `rows[offsets[i] : offsets[i + 1]]` added."""
    result = table.copy()
    if len(rows) and len(table):
        _fold(table, rows, offsets, result)
    return result


@kernel
def _fold(table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(offsets) - 1):
        pool(table, rows[offsets[index] : offsets[index + 1]], ONE, out[index])
        add_scaled(table[index], ONE, out[index])
