"""Trains earlier vectors further, and keeps the result in their space."""

import logging
from dataclasses import replace

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError, Option
from lexloom.models.bag.fitted import rounded
from lexloom.models.embedder.options import TextEmbedderOptions
from lexloom.models.embedder.phrases import Phrases
from lexloom.models.pretrained import match
from lexloom.models.text_vectors import unit_rows
from lexloom.text.corpus import Corpus
from lexloom.training.run import Run
from lexloom.vectors import WordVectors

_START = 0.4  # An earlier vector's length at the start. Longer ones learn too little from the text.
_FURTHEST = 0.8  # How far a word may move towards its new vector.
_HALF_WAY_COUNT = 3  # A word seen this often moves half as far.


def inheriting(run: Run[TextEmbedderOptions]) -> Run[TextEmbedderOptions]:
    """With an earlier embedder's options in place of the defaults. It must read text alike."""
    inherited = run.pretrained.inherited if run.pretrained else {}
    for name in ("tokenizer", "lowercase"):
        if name in inherited and getattr(run.options, name) not in (None, inherited[name]):
            raise LexloomError(
                "The pretrained model reads text in another way, so its vectors would not carry ",
                *("over. Give ", Option(name, inherited[name]), "."),
            )
    return replace(run, earlier={**inherited, **run.earlier})


class Growth:
    """The words are the corpus's and then the other earlier ones, until `order` sorts them.

    Earlier entries of several tokens, such as "new york" or "well-known", are kept as `phrases`.
    """

    def __init__(
        self,
        earlier: WordVectors,
        corpus: Corpus,
        counts: np.ndarray,
        most: int,
        options: TextEmbedderOptions,
    ) -> None:
        words = corpus.words[: len(counts)]
        matched = match(earlier, corpus.tokenizer, words, counts, most, announce=False)
        self._earlier = unit_rows(np.r_[matched.rows, matched.extra_rows])
        self._shared = np.flatnonzero((known := matched.ranks >= 0)[: len(words)])
        # Commonest first, where a new word's rank is among only part of the text.
        ranks = np.where(known, matched.ranks, 2 * np.arange(len(known)))
        self.order = np.argsort(ranks, stable=True)
        shown = earlier.shareable is None or earlier.shareable
        rows = np.flatnonzero(matched.longer & shown & (options.phrases is not False))[:most]
        names, places = [earlier.words[row] for row in rows], np.sort(ranks).searchsorted(rows)
        self.phrases = Phrases(names, rounded(unit_rows(earlier.matrix[rows])), places)
        # A vector file has its phrases as words, which need no second entry.
        self.joined = {word.replace("_", " ") for word in matched.extra_words if "_" in word}
        logging.getLogger("lexloom").info(
            f"Keeping {known.sum() + len(names):,} of the {len(earlier):,} earlier vectors, and "
            f"adding {(~known).sum():,} new words."
        )
        self.words = np.array(words + matched.extra_words, object)[self.order].tolist()
        self.counts = np.pad(counts, (0, len(matched.extra_words)))
        # A text that holds few of the earlier words is too small, or too unlike, to move them far.
        furthest = 0 if options.freeze else _FURTHEST * len(self._shared) / max(known.sum(), 1)
        shares = furthest * self.counts / (self.counts + _HALF_WAY_COUNT)
        self.shares = np.where(known, shares, 1).astype(float32)

    def start(self, vectors: np.ndarray) -> None:
        vectors[self._shared] /= 10  # Still random, so that equal vectors can part.
        vectors += _START * self._earlier[: len(vectors)]

    def merged(self, trained: np.ndarray) -> np.ndarray:
        """Each word's earlier vector, moved by its share towards the trained one."""
        earlier, counts = self._earlier[self._shared], self.counts[self._shared, None]
        mean = self._earlier.mean(axis=0)
        # The orthogonal Procrustes rotation, in which rare words count for less.
        weighted = trained[self._shared] * (counts / (counts + 10 * _HALF_WAY_COUNT))
        left, _, right = np.linalg.svd(weighted.T @ (earlier - mean))
        rotated = trained @ (left @ right * np.sqrt(max(1 - mean @ mean, 0))).astype(float32) + mean
        vectors = self._earlier * (1 - self.shares[:, None])
        vectors[: len(trained)] += self.shares[: len(trained), None] * rotated
        return unit_rows(vectors)
