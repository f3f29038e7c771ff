"""A classifier's word vectors: words are alike if they speak for the same labels."""

from functools import partial
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.tables import FullTable
from lexloom.models.classifier import defaults, explanation
from lexloom.models.classifier.fitted import Fitted
from lexloom.nn.pooling import WEIGHTED
from lexloom.text.inputs import check_texts
from lexloom.vectors import WordVectors

# With fewer columns of evidence than this, words that favour one label all point the same way.
_FEWEST_FOR_COSINE = 10


def table_of(fitted: Fitted) -> np.ndarray:
    """The rows that a text's vector is pooled from. The words' come first."""
    if fitted.word_vectors is not None:
        return fitted.word_vectors
    table = fitted.network.layers.table
    if isinstance(table, FullTable):
        return table.values
    return _narrowed(table.matrix()[: len(fitted.features.vocabulary)])


def _narrowed(rows: Any) -> np.ndarray:
    """Sparse rows would not fit in memory in full. A random projection keeps their angles."""
    if isinstance(rows, np.ndarray):
        return rows
    # RandomState's numbers are the same in every version of NumPy.
    shape = rows.shape[1], defaults.NARROW_WIDTH
    return rows @ np.random.RandomState(0).normal(0, shape[1] ** -0.5, shape).astype(float32)


def word_vectors(fitted: Fitted, table: np.ndarray) -> WordVectors:
    words, network = fitted.features.vocabulary.words, fitted.network
    if fitted.word_vectors is not None:
        return WordVectors(words, fitted.word_vectors)
    # A table that starts at zero holds nothing but evidence, however wide it is.
    few = network.pooling == WEIGHTED and len(network.bias) < _FEWEST_FOR_COSINE
    rows, full = (
        _scaled(fitted, table, np.arange(len(words))),
        isinstance(network.layers.table, FullTable),
    )
    if len(fitted.features.subwords) and not few and not fitted.subwords_in_vectors:
        rows = _without_subwords(fitted, rows)
    return WordVectors(
        words,
        rows,
        metric="distance" if few else "cosine",
        axes=fitted.classes if full and not len(network.layers.output) else None,
        unseen=partial(_phrase_rows, fitted, table) if full else None,
    )


def _scaled(fitted: Fitted, table: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    rows = table[chosen]
    if fitted.confidence is not None:
        typical = float32(defaults.GAIN / explanation.TYPICAL_LENGTH)
        rows *= fitted.confidence[chosen, None] * typical
    return rows


def _without_subwords(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
    """Each row at its full length, in the direction that the word learned by itself.

    Its subwords outnumber it, and would put "card" beside "care" and "board".
    """
    subwords = fitted.features.subwords_of(fitted.features.vocabulary.spellings)
    # A word's row has its subwords in it once, and `folded` adds them again.
    table = fitted.network.layers.table
    own = _narrowed(2 * table.matrix()[: len(rows)] - table.folded(*subwords).matrix()[: len(rows)])
    lengths = np.linalg.norm(own, axis=1, keepdims=True)
    return own * (np.linalg.norm(rows, axis=1, keepdims=True) / np.maximum(lengths, 1e-30))


def _phrase_rows(fitted: Fitted, table: np.ndarray, texts: list[str]) -> np.ndarray:
    """The row of each text that is one whole phrase, as a Chinese word is. Zeros for the rest."""
    check_texts(texts)
    features, words = fitted.features, len(fitted.features.vocabulary)
    bags, sizes = features.of_texts(texts), np.diff(features.tokenizer.split_all(texts)[1])
    found = bags.rows[: bags.offsets[-1]]
    owners = np.repeat(np.arange(len(texts)), np.diff(bags.offsets))
    phrases = np.flatnonzero((found >= words) & (found < features.first_subword))
    lengths = (features.phrases[found[phrases] - words] >= 0).sum(axis=1)
    whole = phrases[lengths == sizes[owners[phrases]]]
    rows = np.zeros((len(texts), table.shape[1]), np.float32)
    rows[owners[whole]] = _scaled(fitted, table, found[whole])
    return rows
