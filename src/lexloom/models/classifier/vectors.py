"""A classifier's word vectors."""

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults, explanation
from lexloom.models.classifier.fitted import Fitted
from lexloom.nn.pooling import WEIGHTED
from lexloom.vectors import WordVectors

# With fewer columns of evidence than this, words that favour one label all point the same way.
_FEWEST_FOR_COSINE = 10


def table_of(fitted: Fitted) -> np.ndarray:
    """The rows that a text's vector is pooled from. The words' come first."""
    network = fitted.network
    if fitted.word_vectors is not None:
        return fitted.word_vectors
    if network.sparse is None:
        return network.rows
    # A column for each label would not fit in memory. A random projection keeps the angles.
    # RandomState's numbers are the same in every version of NumPy.
    shape = len(network.bias), defaults.NARROW_WIDTH
    projection = np.random.RandomState(0).normal(0, shape[1] ** -0.5, shape).astype(float32)
    return network.sparse.matrix(len(network.bias))[: len(fitted.features.vocabulary)] @ projection


def word_vectors(fitted: Fitted, table: np.ndarray) -> WordVectors:
    words, network = fitted.features.vocabulary.words, fitted.network
    if fitted.word_vectors is not None:
        return WordVectors(words, fitted.word_vectors)
    # A table that starts at zero holds nothing but evidence, however wide it is.
    few = network.pooling == WEIGHTED and len(network.bias) < _FEWEST_FOR_COSINE
    axes = None if network.evidence is None else fitted.classes
    rows = table[: len(words)].copy()
    if fitted.confidence is not None:
        typical = float32(defaults.GAIN / explanation.TYPICAL_LENGTH)
        rows *= fitted.confidence[: len(words), None] * typical
    return WordVectors(words, rows, metric="distance" if few else "cosine", axes=axes)
