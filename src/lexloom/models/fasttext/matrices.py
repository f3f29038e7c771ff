"""Sums of rows of fastText's two kinds of matrix: a plain array, or a quantised one."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.nn.pooling import pool
from lexloom.runtime.intrinsics import prefetch
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, fill

CENTROIDS = 256  # As many as a byte can name.


class RowLists(NamedTuple):
    """List i is `rows[offsets[i] : offsets[i + 1]]`."""

    rows: np.ndarray
    offsets: np.ndarray

    @classmethod
    def room_for(cls, lists: int, rows: int) -> "RowLists":
        return cls(np.empty(rows, np.int32), np.zeros(lists + 1, np.int64))


class QuantisedMatrix(NamedTuple):
    """A row is cut into parts of `width` columns, and each part is coded as a centroid."""

    codes: np.ndarray  # (rows, parts)
    centroids: np.ndarray  # Each part's, one after another. The last part may be narrower.
    width: int
    norm_codes: np.ndarray  # (rows,)
    norms: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.codes), len(self.centroids) // CENTROIDS


Matrix = np.ndarray | QuantisedMatrix


def row_sums(matrix: Matrix, lists: RowLists) -> np.ndarray:
    out = np.empty((len(lists.offsets) - 1, matrix.shape[1]), float32)
    if isinstance(matrix, QuantisedMatrix):
        _quantised_sums(matrix, lists, out)
    else:
        _dense_sums(matrix, lists, out)
    return out


def decoded(matrix: Matrix) -> np.ndarray:
    """A read-only copy, as a matrix in a file is."""
    count = matrix.shape[0]
    values = row_sums(matrix, RowLists(np.arange(count, dtype=np.int32), np.arange(count + 1)))
    values.flags.writeable = False
    return values


@kernel
def _dense_sums(values: np.ndarray, lists: RowLists, out: np.ndarray) -> None:
    (rows, offsets), width = lists, values.shape[1]
    for index in range(len(out)):
        # Rows lie at random in a large matrix, and a file does not align them to cache lines.
        for row in rows[offsets[index + 1] : offsets[min(index + 2, len(out))]]:
            prefetch(values, row * width)
            prefetch(values, (row + 1) * width - 1)
        pool(values, rows[offsets[index] : offsets[index + 1]], ONE, out[index])


@kernel
def _quantised_sums(matrix: QuantisedMatrix, lists: RowLists, out: np.ndarray) -> None:
    codes, centroids, width, norm_codes, norms = matrix
    for index in range(len(out)):
        total = out[index]
        fill(total, float32(0))
        for row in lists.rows[lists.offsets[index] : lists.offsets[index + 1]]:
            norm = norms[norm_codes[row]]
            for part, code in enumerate(codes[row]):
                first = part * width
                size = min(width, len(total) - first)
                centroid = first * CENTROIDS + code * size
                for column in range(size):
                    total[uint64(first + column)] += norm * centroids[uint64(centroid + column)]
