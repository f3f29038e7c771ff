"""Matches pretrained vectors to the words of a corpus."""

import logging
from typing import NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.text.tokenizer import Tokenizer
from lexloom.text.vocabulary import UNKNOWN_SPELLINGS
from lexloom.vectors import WordVectors

_log = logging.getLogger("lexloom")


class Matched(NamedTuple):
    rows: np.ndarray  # A vector for each of the corpus's words: zeros where none is given.
    found: np.ndarray
    extra_words: list[str]  # Known to the vectors alone.
    extra_rows: np.ndarray
    supervised: bool
    ranks: np.ndarray  # In the vectors, of the words and then the extra ones. -1 for any they lack.
    longer: np.ndarray  # Whether each of the vectors' entries has several tokens.


def match(
    vectors: WordVectors,
    tokenizer: Tokenizer,
    words: list[str],
    counts: np.ndarray,
    max_vocab: int | None,
    announce: bool = True,
) -> Matched:
    """Vectors are read as the tokenizer spells them; of "The" and "the", the earlier one counts."""
    tokens, offsets = tokenizer.split_all(vectors.words, folded=False)
    spelled = tokens.words()
    folded, row_of = tokenizer.fold(spelled), dict[str, int]()
    for row in np.flatnonzero(np.diff(offsets) == 1).tolist():
        row_of.setdefault(folded[offsets[row]], row)
    rows = np.array([row_of.pop(word, -1) for word in tokenizer.fold(words)], np.int64)
    given, lacking = vectors.matrix[rows] * (rows >= 0)[:, None], np.flatnonzero(rows < 0)
    if vectors.unseen and len(lacking):
        given[lacking] = vectors.unseen([words[word] for word in lacking])
    found = (rows >= 0) | given.any(axis=1)
    if not found.any():
        raise LexloomError("The pretrained vectors know none of the training data's words.")
    extra = [row for word, row in row_of.items() if word not in UNKNOWN_SPELLINGS]
    extra = extra[: max(max_vocab - len(words), 0) if max_vocab else None]
    if announce:
        _log.info(
            f"Pretrained vectors cover {found.sum():,} of {len(words):,} words "
            f"({counts[found].sum() / counts.sum():.1%} of the text), and add {len(extra):,} more."
        )
    extra_words = [spelled[offsets[row]] for row in extra]
    places = np.r_[rows, np.array(extra, np.int64)], np.diff(offsets) > 1
    return Matched(given, found, extra_words, vectors.matrix[extra], vectors.supervised, *places)


def carry_over(matched: Matched, trained: np.ndarray) -> np.ndarray:
    """The extra words' rows, moved by the linear map that best explains how the others moved."""
    before = matched.rows[matched.found].astype(np.float64)
    change = ridge_map(before, trained[matched.found] - before)
    return matched.extra_rows + matched.extra_rows @ change


def ridge_map(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The linear map that best takes the inputs to the targets, under a small ridge penalty."""
    gram = inputs.T @ inputs
    ridge = np.eye(len(gram)) * (0.01 * np.trace(gram) / len(gram) + 1e-12)
    return np.linalg.solve(gram + ridge, inputs.T @ targets).astype(np.float32)
