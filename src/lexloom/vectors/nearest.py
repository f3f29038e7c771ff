"""The arithmetic of finding near vectors."""

import numpy as np
from numpy.typing import NDArray


def inverse_norms(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """One over each row's length, and 0 for a zero row, which is then similar to nothing."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    usable = norms > np.finfo(np.float32).tiny
    return np.divide(1, norms, out=np.zeros_like(norms), where=usable).astype(np.float32)


def distances(queries: NDArray[np.float32], matrix: NDArray[np.float32]) -> NDArray[np.float64]:
    # |a - b|² = |a|² + |b|² - 2ab is one matrix product, but it cancels too much for float32.
    a, b = queries.astype(np.float64), matrix.astype(np.float64)
    lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    squares = lengths - 2 * a @ b.T
    squares[squares < 1e-14 * lengths] = 0  # Only rounding is left between equal vectors.
    return np.sqrt(squares)


def best_rows(scores: NDArray[np.float32], k: int, excluded: set[int]) -> list[int]:
    """The rows of the `k` highest scores. Among equals the commoner word comes first."""
    wanted = min(k + len(excluded), len(scores))
    # A prefix's k-th best score is a lower bound, so one comparison drops most rows.
    sample = scores[: max(wanted, len(scores) // 16)]
    rows = np.flatnonzero(scores >= np.partition(sample, -wanted)[-wanted])
    rows = rows[scores[rows] >= np.partition(scores[rows], -wanted)[-wanted]]
    ranked = rows[np.argsort(-scores[rows], kind="stable")[:wanted]]
    return [row for row in ranked.tolist() if row not in excluded][:k]
