"""The two layouts of a network's table. Kernels and Python use either through the same methods."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.nn import pooling
from lexloom.nn.pooling import pool, pool_backward
from lexloom.runtime.methods import method
from lexloom.runtime.vector import ZERO, fill


class FullTable(NamedTuple):
    values: np.ndarray

    @method
    def pool(self, rows: np.ndarray, scale: float32, pooled: np.ndarray) -> None:
        pool(self.values, rows, scale, pooled)

    @method
    def pool_backward(
        self, rows: np.ndarray, rates: np.ndarray, scale: float32, dpooled: np.ndarray
    ) -> None:
        """Add dpooled, times the scale and each row's rate, to those rows."""
        pool_backward(rows, rates, scale, dpooled, self.values)

    def matrix(self) -> np.ndarray:
        return self.values

    def folded(self, subwords: np.ndarray, offsets: np.ndarray) -> "FullTable":
        """With each word's subwords added to its own row."""
        return FullTable(pooling.folded(self.values, subwords, offsets))

    def with_zero_rows(self, at: int, count: int) -> "FullTable":
        return FullTable(np.insert(self.values, np.full(count, at), 0, axis=0))


class SparseTable(NamedTuple):
    """Compressed sparse rows, for thousands of labels of which a feature has met only a few."""

    values: np.ndarray
    columns: np.ndarray
    offsets: np.ndarray
    width: int

    @classmethod
    def of(cls, matrix: Any) -> "SparseTable":
        columns, offsets = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
        return cls(matrix.data, columns, offsets, int(matrix.shape[1]))

    @method
    def pool(self, rows: np.ndarray, scale: float32, pooled: np.ndarray) -> None:
        fill(pooled, ZERO)
        for row in rows:
            for at in range(self.offsets[row], self.offsets[row + 1]):
                pooled[uint64(self.columns[uint64(at)])] += scale * self.values[uint64(at)]

    @method
    def pool_backward(
        self, rows: np.ndarray, rates: np.ndarray, scale: float32, dpooled: np.ndarray
    ) -> None:
        for row in rows:
            rate = scale * rates[row]
            for at in range(self.offsets[row], self.offsets[row + 1]):
                self.values[uint64(at)] += rate * dpooled[uint64(self.columns[uint64(at)])]

    def matrix(self) -> Any:
        return ragged_matrix(self.columns, self.offsets, self.width, self.values)

    def folded(self, subwords: np.ndarray, offsets: np.ndarray) -> "SparseTable":
        matrix, rows = self.matrix(), len(self.offsets) - 1
        offsets = np.pad(offsets, (0, rows + 1 - len(offsets)), "edge")
        return self.of(matrix + ragged_matrix(subwords, offsets, rows) @ matrix)

    def with_zero_rows(self, at: int, count: int) -> "SparseTable":
        return self._replace(offsets=np.insert(self.offsets, np.full(count, at), self.offsets[at]))


Table = FullTable | SparseTable


def ragged_matrix(
    columns: np.ndarray, offsets: np.ndarray, width: int, values: np.ndarray | None = None
) -> Any:
    """Lists of columns as the rows of a SciPy matrix, which holds `values` or else ones."""
    from scipy.sparse import csr_array  # Slow to import, and prediction needs none of it.

    columns = columns[: offsets[-1]]
    values = np.ones(len(columns), float32) if values is None else values
    return csr_array((values, columns, offsets), (len(offsets) - 1, width))
