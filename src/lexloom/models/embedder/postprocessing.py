"""From the trained table to the model's vectors, with subwords fitted outside the training loop.

A word's subwords should add up to its vector. Their sum then stands in for an unseen word, and
smooths the vector of a rare one.
"""

import numpy as np
from numpy import float32

from lexloom.models.bag.fitted import rounded
from lexloom.models.text_vectors import TextVectors, unit_rows, word_features
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text.features import Features
from lexloom.text.ngrams import Sequences, count_ngrams
from lexloom.text.tokenizer import Tokenizer, Tokens

# A few directions of the trained table outweigh the rest. Dividing each by this power of its
# variance lets the finer ones count; at 0.5 noise would count as much as they do.
_WHITENING = 0.2
_MOST_SUBWORDS = 500_000
# The penalty on a subword that ten words have. It falls with the root of that number, so that
# common endings and stems take more weight than chance n-grams.
_RIDGE = 3.0
_HALF_WEIGHT_COUNT = 10  # In the regression, a word seen this often weighs half a common one.
_ITERATIONS = 6  # Of conjugate gradients. More change no score.
_COLUMNS, _NUMBERS, _ROWS = 25, 2**21, 2**13  # The most at a time, which bounds the memory.
_SUBWORD_SHARE = 0.7  # How far a rare word moves towards the sum of its subwords.
_HALF_SHARE_COUNT = 50_000  # A word seen this often moves half as far.


def postprocess(
    vectors: np.ndarray,
    words: list[str],
    counts: np.ndarray,
    shares: np.ndarray,
    tokenizer: Tokenizer,
    subword_lengths: tuple[int, int] | None,
    threads: int,
) -> TextVectors:
    """`shares` says how much of each vector is newly trained, and so not yet smoothed."""
    if subword_lengths:
        subwords = _shared_subwords(tokenizer.spell(words), subword_lengths, threads)
        if len(subwords):
            features = word_features(tokenizer, words, subwords, subword_lengths[0])
            fitted = _fit_subwords(vectors, counts, shares, features, threads)
            return TextVectors(features, rounded(vectors), rounded(fitted))
    return TextVectors(word_features(tokenizer, words), rounded(vectors))


def whitened(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors about their mean, partly whitened."""
    rows = unit_rows(vectors - vectors.mean(axis=0))
    variances, directions = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    scales = (np.maximum(variances, 0) + variances.mean() / 100) ** -_WHITENING
    return unit_rows(rows @ (directions * scales @ directions.T).astype(float32))


def _shared_subwords(spellings: Tokens, lengths: tuple[int, int], threads: int) -> np.ndarray:
    """The n-grams that come more than once among these words, as rows of code points."""
    subwords, counts = count_ngrams(Sequences(*spellings[:2], 1), *lengths, 2, threads)
    spelled = (subwords > ord(" ")).any(axis=1)  # Not just a word's edge.
    return subwords[spelled][np.argsort(-counts[spelled], kind="stable")[:_MOST_SUBWORDS]]


def _fit_subwords(
    vectors: np.ndarray, counts: np.ndarray, shares: np.ndarray, features: Features, threads: int
) -> np.ndarray:
    """The subwords' vectors. The words' own move towards their sums, in place."""
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    rows, offsets = features.subwords_of(features.vocabulary.spellings)
    columns = rows[: offsets[-1]] - features.first_subword
    shape = len(vectors), len(features.subwords)
    has = sparse.csr_array((np.ones(len(columns), float32), columns, offsets), shape)
    weights = (counts / (counts + _HALF_WEIGHT_COUNT)).astype(float32)[:, None]
    ridge = (_RIDGE * np.sqrt(10 / np.maximum(has.sum(axis=0), 1))).astype(float32)[:, None]
    diagonal = has.T @ weights + ridge
    fitted = np.empty((shape[1], vectors.shape[1]), float32)

    def solve(span: tuple[int, int]) -> None:
        """Ridge regression, by its normal equations."""
        wanted = has.T @ (weights * vectors[:, slice(*span)])

        def product(flat: np.ndarray) -> np.ndarray:
            values = flat.reshape(wanted.shape)
            return has.T @ (weights * (has @ values)) + ridge * values

        def scaled(flat: np.ndarray) -> np.ndarray:
            return flat.reshape(wanted.shape) / diagonal

        normal, jacobi = (
            LinearOperator((wanted.size,) * 2, f, dtype="f") for f in (product, scaled)
        )
        solution, _ = cg(normal, wanted.ravel(), maxiter=_ITERATIONS, M=jacobi)
        fitted[:, slice(*span)] = solution.reshape(wanted.shape)

    run_tasks(solve, spans(vectors.shape[1], min(_COLUMNS, _NUMBERS // shape[1])), threads)
    share = (_SUBWORD_SHARE * _HALF_SHARE_COUNT / (_HALF_SHARE_COUNT + counts)).astype(float32)
    for start, stop in spans(len(vectors), _ROWS):
        own, moves = vectors[start:stop], (share[start:stop] * shares[start:stop])[:, None]
        own[:] = unit_rows(own + moves * (has[start:stop] @ fitted - own))
    return fitted
