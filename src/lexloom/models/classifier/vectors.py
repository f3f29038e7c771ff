"""A classifier's word vectors: words are alike if they speak for the same labels."""

from functools import partial

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults, explanation
from lexloom.models.classifier.fitted import Fitted
from lexloom.nn.pooling import WEIGHTED, folded
from lexloom.text.inputs import check_texts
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
    rows, has_every_feature = _scaled(fitted, table, np.arange(len(words))), network.sparse is None
    is_format_1 = fitted.features.tokenizer.version == 1  # Such a model keeps its vectors.
    if has_every_feature and len(fitted.features.subwords) and not few and not is_format_1:
        rows = _without_subwords(fitted, table, rows)
    return WordVectors(
        words,
        rows,
        metric="distance" if few else "cosine",
        axes=None if network.evidence is None else fitted.classes,
        unseen=partial(_phrase_rows, fitted, table) if has_every_feature else None,
    )


def _scaled(fitted: Fitted, table: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    rows = table[chosen]
    if fitted.confidence is not None:
        typical = float32(defaults.GAIN / explanation.TYPICAL_LENGTH)
        rows *= fitted.confidence[chosen, None] * typical
    return rows


def _without_subwords(fitted: Fitted, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each row at its full length, in the direction that the word learned by itself.

    Its subwords outnumber it, and would put "card" beside "care" and "board".
    """
    subwords = fitted.features.subwords_of(fitted.features.vocabulary.spellings)
    # A word's row has its subwords in it once, and `folded` adds them again.
    own = 2 * table[: len(rows)] - folded(table, *subwords)[: len(rows)]
    lengths = np.linalg.norm(own, axis=1, keepdims=True)
    return own * (np.linalg.norm(rows, axis=1, keepdims=True) / np.maximum(lengths, 1e-30))


def _phrase_rows(fitted: Fitted, table: np.ndarray, texts: list[str]) -> np.ndarray:
    """The row of each text that is one whole phrase, as a Chinese word is. Zeros for the rest."""
    check_texts(texts)  # They come straight from `lookup`, and the encoder trusts their type.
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
