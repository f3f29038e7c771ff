"""t-SNE: places words on a plane so that neighbours in the table stay neighbours.

scikit-learn's takes longer to import than this takes to lay out a small map.
"""

import numpy as np
from numpy.typing import NDArray

from lexloom.vectors import WordVectors
from lexloom.viz.maps.repulsion import Points, repulsion

# Groups of related words are small, so the usual perplexity of 30 would blur them together.
_MAX_PERPLEXITY = 20
# (iterations, exaggeration, momentum). Early exaggeration lets clusters pass through each other.
_PHASES = ((100, 12.0, 0.5), (400, 1.0, 0.8))
# No point moves farther in one iteration, so none is flung off the map.
_MAX_MOVE = 5


def tsne(vectors: WordVectors, seed: int = 0) -> NDArray[np.float32]:
    """(words, 2) coordinates, with the map's longer side lying along x."""
    count = len(vectors)
    if count < 2:
        return np.zeros((count, 2), np.float32)
    perplexity = max(min(_MAX_PERPLEXITY, count**0.5, (count - 1) / 3), 1)
    neighbours, scores = vectors.neighbours(int(3 * perplexity))
    similarities = scores.astype(np.float64)
    matrix = vectors.matrix.astype(np.float64)
    if vectors.metric == "cosine":
        squared_distances = 2 - 2 * similarities
        matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
    else:
        squared_distances = (1 / np.maximum(similarities, 1e-45) - 1) ** 2

    start = _pca_2d(matrix)
    # The noise separates equal vectors, which would otherwise move as one for ever.
    noise = np.random.default_rng(seed).normal(0, 0.01, (count, 2))
    points = (1e-2 * (start / (start[:, 0].std() or 1) + noise) @ [1, 1j]).astype(np.complex64)
    affinities = _affinities(squared_distances, perplexity)
    points = _gradient_descent(points, *_edges(neighbours, affinities))
    return _pca_2d(np.column_stack([points.real, points.imag])).astype(np.float32)


def _pca_2d(matrix: NDArray[np.floating]) -> NDArray[np.float64]:
    centred = matrix - matrix.mean(axis=0)
    directions = np.linalg.svd(centred, full_matrices=False)[2][:2]
    plane = np.zeros((len(matrix), 2))
    plane[:, : len(directions)] = centred @ directions.T
    # The sign of a singular vector differs between LAPACK builds. The map should not flip.
    return plane * np.where((plane**3).sum(axis=0) < 0, -1, 1)


def _affinities(squared_distances: NDArray[np.float64], perplexity: float) -> NDArray[np.float64]:
    """A Gaussian over each word's neighbours, its width bisected to give the perplexity."""
    squared_distances = squared_distances - squared_distances[:, :1]
    squared_distances /= np.maximum(squared_distances[:, -1:], 1e-300)
    log_precision = np.zeros((len(squared_distances), 1))
    for change in 16 * 0.5 ** np.arange(16):
        probabilities = np.exp(-squared_distances * np.exp(log_precision))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        entropy = -(probabilities * np.log(probabilities + 1e-300)).sum(axis=1, keepdims=True)
        log_precision += np.where(entropy > np.log(perplexity), change, -change)
    return probabilities


def _edges(
    neighbours: NDArray[np.intp], affinities: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """Symmetric affinities that sum to 1, as each word's edge count, the far ends and weights."""
    count, k = neighbours.shape
    near, far = np.repeat(np.arange(count), k), neighbours.ravel()
    pairs, slots = np.unique(np.append(near * count + far, far * count + near), return_inverse=True)
    weights = np.bincount(slots, np.tile(affinities.ravel(), 2)) / (2 * count)
    return np.bincount(pairs // count), pairs % count, weights.astype(np.float32)


def _gradient_descent(
    points: Points, degrees: NDArray[np.intp], ends: NDArray[np.intp], weights: NDArray[np.float32]
) -> Points:
    firsts = np.cumsum(degrees) - degrees
    for iterations, exaggeration, momentum in _PHASES:
        rate = len(points) / max(exaggeration, 2)
        velocity = np.zeros_like(points)
        gains = np.ones(len(points), np.float32)
        for _ in range(iterations):
            gaps = np.repeat(points, degrees)
            gaps -= points.take(ends)
            gaps *= weights / (1 + np.square(gaps.real) + np.square(gaps.imag))
            force = repulsion(points) - exaggeration * np.add.reduceat(gaps, firsts)
            # Delta-bar-delta: a point's gain grows while its gradient keeps its direction.
            steady = (force * velocity.conj()).real > 0
            gains = np.where(steady, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = momentum * velocity + rate * gains * force
            velocity /= np.maximum(np.abs(velocity) / _MAX_MOVE, 1)
            points = points + velocity
    return points
