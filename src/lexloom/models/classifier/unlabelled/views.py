"""Vectors for texts that are learned without labels, and the graph of neighbours among them."""

from typing import Any

import numpy as np
from numpy import float32
from scipy.sparse.linalg import svds

from lexloom.models.bag.tables import ragged_matrix
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.embedder.model import TextEmbedder
from lexloom.models.text_vectors import unit_rows
from lexloom.progress import ProgressDisplay
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.features import Bags

_TOPICS, _FEWEST_TEXTS = 100, 10
_LONG_TEXT = 100  # Features. In shorter texts too few come together for topics to be found.
_NEIGHBOURS = 15
_MOST_CHARACTERS = 40_000_000  # That word vectors are learned from.


def learned_vectors(
    data: TrainingData, corpus: list[str], texts: list[str], display: ProgressDisplay
) -> np.ndarray:
    """A row for each of `texts`, from word vectors learned on `corpus`."""
    options = data.run.options
    shared = {name: vars(options)[name] for name in ("tokenizer", "lowercase", "seed", "threads")}
    count = int(np.cumsum(list(map(len, corpus))).searchsorted(_MOST_CHARACTERS)) + 1
    embedder = TextEmbedder(**shared, phrases=False).fit(
        corpus[:count], progress=lambda now: display.update("Learning word vectors", now.done)
    )
    return centred(embedder.embed(texts))


def with_topics(vectors: np.ndarray, bags: Bags, labels: int, seed: int) -> np.ndarray:
    if np.median(np.diff(bags.offsets)) < _LONG_TEXT:
        return vectors
    # Few labels lie along the few directions in which texts differ most. The rest is noise to them.
    vectors = np.hstack([vectors, centred(_topics(bags, seed))])
    _, directions = np.linalg.eigh(vectors.T @ vectors)
    return centred(vectors @ directions[:, -(26 + 2 * labels) :])


def centred(vectors: np.ndarray) -> np.ndarray:
    vectors = unit_rows(vectors)
    return unit_rows(vectors - vectors.mean(axis=0))


def tf_idf_rows(ids: np.ndarray, offsets: np.ndarray, fewest_texts: int = 1) -> Any:
    """A sparse row of length 1 for each text, over the features that enough texts have."""
    matrix = ragged_matrix(ids, offsets, int(ids.max()) + 1).copy()
    matrix.sum_duplicates()
    frequencies, texts = np.bincount(matrix.indices), matrix.shape[0]
    matrix.data *= np.log(texts / frequencies[matrix.indices]).astype(float32)
    matrix = matrix[:, np.flatnonzero(frequencies >= min(fewest_texts, frequencies.max()))]
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(matrix.indptr))
    return matrix


def _topics(bags: Bags, seed: int) -> np.ndarray:
    """Latent semantic analysis: a truncated SVD of the texts' tf-idf rows."""
    matrix = tf_idf_rows(bags.rows, bags.offsets, _FEWEST_TEXTS)
    if min(matrix.shape) <= _TOPICS:
        return matrix.toarray()
    directions, sizes, _ = svds(matrix, _TOPICS, tol=0.1, random_state=seed)
    return directions * sizes


def neighbour_graph(views: list[tuple[np.ndarray, float]], threads: int) -> Any:
    """A sparse matrix that replaces each text's row by the mean of its own and its neighbours'."""
    total = sum(weight for _, weight in views) or 1
    vectors = np.hstack([one * float32(0.1 + weight / total) ** 0.5 for one, weight in views])
    count = min(_NEIGHBOURS + 1, len(vectors))

    def nearest(span: tuple[int, int]) -> np.ndarray:
        closeness = vectors[slice(*span)] @ vectors.T
        return np.argpartition(closeness, -count)[:, -count:].ravel()

    columns = np.concatenate(run_tasks(nearest, spans(len(vectors), 256), threads))
    graph = ragged_matrix(columns, np.arange(len(vectors) + 1) * count, len(vectors))
    graph = (graph + graph.T).tocsr()
    graph.data /= np.repeat(graph.sum(axis=1), np.diff(graph.indptr))
    return graph


def propagated(values: np.ndarray, graph: Any, alpha: float) -> np.ndarray:
    """Label propagation: each row takes the share `alpha` from its neighbours'."""
    result = values
    for _ in range(10 if alpha else 0):
        result = float32(alpha) * (graph @ result) + float32(1 - alpha) * values
    return result
