"""Evidence for thousands of labels, where a feature speaks only of the labels that it has met."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.runtime.kernel import inline


class SparseEvidence(NamedTuple):
    """Row i has the evidence `values[offsets[i] : offsets[i + 1]]`, for those of `labels`."""

    offsets: np.ndarray
    labels: np.ndarray
    values: np.ndarray

    @classmethod
    def of_matrix(cls, matrix: Any) -> "SparseEvidence":
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    def matrix(self, units: int) -> Any:
        return ragged_matrix(self.labels, self.offsets, units, self.values)

    def folded(self, subwords: np.ndarray, offsets: np.ndarray, units: int) -> "SparseEvidence":
        """With each word's subwords added to its own row."""
        matrix, rows = self.matrix(units), len(self.offsets) - 1
        offsets = np.pad(offsets, (0, rows + 1 - len(offsets)), "edge")
        return self.of_matrix(matrix + ragged_matrix(subwords, offsets, rows) @ matrix)


def ragged_matrix(
    columns: np.ndarray, offsets: np.ndarray, width: int, values: np.ndarray | None = None
) -> Any:
    """Lists of columns as the rows of a SciPy matrix, which holds `values` or else ones."""
    from scipy.sparse import csr_array

    columns = columns[: offsets[-1]]
    values = np.ones(len(columns), float32) if values is None else values
    return csr_array((values, columns, offsets), (len(offsets) - 1, width))


@inline
def pool_sparse(sparse: SparseEvidence, rows: np.ndarray, scale: float32, out: np.ndarray) -> None:
    """Add the scaled sum of the rows to `out`."""
    for row in rows:
        for pair in range(sparse.offsets[row], sparse.offsets[row + 1]):
            out[uint64(sparse.labels[uint64(pair)])] += scale * sparse.values[uint64(pair)]


@inline
def pool_sparse_backward(
    rows: np.ndarray, weights: np.ndarray, scale: float32, dout: np.ndarray, sparse: SparseEvidence
) -> None:
    for row in rows:
        rate = scale * weights[row]
        for pair in range(sparse.offsets[row], sparse.offsets[row + 1]):
            sparse.values[uint64(pair)] += rate * dout[uint64(sparse.labels[uint64(pair)])]
