"""Spherical k-means over weighted texts, and the text that stands for each cluster."""

from typing import Any

import numpy as np

from lexloom.models.bag.tables import ragged_matrix
from lexloom.models.text_vectors import unit_rows
from lexloom.runtime.threads import run_tasks, spans

_ITERATIONS, _TRIALS = 15, 6
_BLOCK_COSINES = 2**20


def representatives(
    vectors: np.ndarray, tf_idf: Any, weights: np.ndarray, count: int, seed: int, threads: int
) -> np.ndarray:
    """`count` different texts, each the most typical of a cluster in meaning and in wording."""
    seeds = _seeds(vectors, weights, count, seed)
    centres = vectors[seeds]
    for _ in range(_ITERATIONS):
        groups = nearest(vectors, centres, threads)
        members = ragged_matrix(groups, np.arange(len(groups) + 1), count, weights).T
        centres = unit_rows(members @ vectors)
    best = []
    for centre, rows in zip(centres, members_of(groups, count), strict=True):
        if len(rows):
            # A classifier learns words, so a text with the cluster's usual ones teaches the most.
            wording = unit_rows(weights[None, rows] @ tf_idf[rows])[0]
            best.append(rows[np.argmax(vectors[rows] @ centre + tf_idf[rows] @ wording)])
    return np.r_[best, seeds[~np.isin(seeds, best)]][:count]  # A cluster may have been left empty.


def _seeds(vectors: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Greedy k-means++: of a few texts drawn by their distance, the one that covers the most."""
    random, distances, seeds = np.random.default_rng(seed), np.full_like(weights, 2), []
    for _ in range(count):
        odds = (weights * distances).cumsum(dtype=float)
        drawn = odds.searchsorted(random.random(_TRIALS) * odds[-1], "right")
        # Above 0, so that texts with the same vector can still be drawn.
        trials = np.minimum(np.maximum(1 - vectors[drawn] @ vectors.T, 1e-6), distances)
        best = np.argmin(trials @ weights)
        distances = trials[best]
        distances[drawn[best]] = 0
        seeds.append(drawn[best])
    return np.array(seeds)


def nearest(vectors: np.ndarray, centres: np.ndarray, threads: int) -> np.ndarray:
    def of_block(span: tuple[int, int]) -> np.ndarray:
        return (vectors[slice(*span)] @ centres.T).argmax(axis=1)

    blocks = spans(len(vectors), _BLOCK_COSINES // len(centres) + 1)
    return np.concatenate(run_tasks(of_block, blocks, threads))


def members_of(groups: np.ndarray, count: int) -> list[np.ndarray]:
    ends = np.bincount(groups, minlength=count).cumsum()
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])
