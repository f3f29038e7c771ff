"""Vectors for texts that are learned without labels, and the graph of neighbours among them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.classifier.sparse import ragged_matrix
from lexloom.models.embedder.defaults import ROUGH_TOKENS
from lexloom.models.embedder.model import TextEmbedder
from lexloom.models.text_vectors import unit_rows
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.features import Bags
from lexloom.training.progress import Watcher

_TOPICS, _FEWEST_HOLDERS = 100, 10
_LONG_TEXT = 100  # Features. In shorter texts too few come together for topics to be found.
_NEIGHBOURS = 15


def learned_vectors(
    reading: list[str],
    texts: list[str],
    bags: Bags,
    labels: int,
    options: Mapping[str, Any],
    watcher: Watcher,
) -> np.ndarray | None:
    """A row for each of `texts`, from word vectors learned on `reading`, if there is enough."""
    if bags.known_words.sum() < ROUGH_TOKENS:
        return None
    shared = {name: options[name] for name in ("tokenizer", "lowercase", "seed", "threads")}
    vectors = centred(TextEmbedder(**shared).fit(reading, progress=watcher).embed(texts))
    if np.median(np.diff(bags.offsets)) < _LONG_TEXT:
        return vectors
    # Few labels lie along the few directions in which texts differ most. The rest is noise to them.
    vectors = np.hstack([vectors, centred(_topics(bags, options["seed"]))])
    _, directions = np.linalg.eigh(vectors.T @ vectors)
    return centred(vectors @ directions[:, -(26 + 2 * labels) :])


def centred(vectors: np.ndarray) -> np.ndarray:
    vectors = unit_rows(vectors)
    return unit_rows(vectors - vectors.mean(axis=0))


def _topics(bags: Bags, seed: int) -> np.ndarray:
    """Latent semantic analysis: a randomised SVD of the texts' tf-idf rows."""
    matrix = ragged_matrix(bags.rows, bags.offsets, int(bags.rows.max()) + 1).copy()
    matrix.sum_duplicates()
    holders, texts = np.bincount(matrix.indices), matrix.shape[0]
    matrix.data *= np.log(texts / holders[matrix.indices]).astype(float32)
    matrix = matrix[:, np.flatnonzero(holders >= min(_FEWEST_HOLDERS, holders.max()))]
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(matrix.indptr))
    basis = np.random.default_rng(seed).standard_normal((texts, _TOPICS + 10), float32)
    for _ in range(3):
        basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
    loadings = matrix.T @ basis
    squares, directions = np.linalg.eigh(loadings.T @ loadings)
    return (basis @ (directions * np.sqrt(np.maximum(squares, 0))))[:, -_TOPICS:]


def neighbour_graph(vectors: np.ndarray, threads: int) -> Any:
    """A sparse matrix that replaces each text's row by the mean of its own and its neighbours'."""
    count = min(_NEIGHBOURS + 1, len(vectors))

    def nearest(span: tuple[int, int]) -> np.ndarray:
        closeness = vectors[slice(*span)] @ vectors.T
        return np.argpartition(closeness, -count)[:, -count:].ravel()

    columns = np.concatenate(run_tasks(nearest, spans(len(vectors), 256), threads))
    graph = ragged_matrix(columns, np.arange(len(vectors) + 1) * count, len(vectors))
    graph = (graph + graph.T).tocsr()
    graph.data /= np.repeat(graph.sum(axis=1), np.diff(graph.indptr))
    return graph


def smoothed(values: np.ndarray, graph: Any, reach: float) -> np.ndarray:
    """Label propagation: each row takes the share `reach` from its neighbours'."""
    result = values
    for _ in range(10 if reach else 0):
        result = float32(reach) * (graph @ result) + float32(1 - reach) * values
    return result
