"""A table of word vectors: look-up, neighbours and analogies."""

import difflib
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lexloom.errors import LexloomError
from lexloom.options import whole_number
from lexloom.storage.loading import is_model_file, load
from lexloom.text.folding import fold_word, foldable
from lexloom.vectors.reader import read_vectors
from lexloom.vectors.writer import write_vectors

Metric = Literal["cosine", "distance"]

# Spellings are sought among this many of the commonest words, which keeps an error prompt.
_SPELLING_CANDIDATES = 50_000
# Similarities held at once while every word's neighbours are found.
_BLOCK_SIZE = 2**22


class WordVectors:
    """Words, commonest first, each with one row of a float32 matrix.

    With `metric="distance"`, similarity is 1 / (1 + Euclidean distance) and not the cosine,
    which says little when there are only a few columns.

    `axes` names the labels when the columns are evidence for labels: one name a column or, for a
    single column, the label that negative values favour and then the one that positive values do.

    `unseen` makes a row for each of a list of other words from their subwords: zeros if it cannot.
    """

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        metric: Metric = "cosine",
        axes: Sequence[object] | None = None,
        unseen: Callable[[list[str]], NDArray[np.float32]] | None = None,
    ) -> None:
        self.words, self.unseen = list(words), unseen
        self.matrix = _checked_matrix(matrix, self.words)
        self._rows = _number_words(self.words)
        if metric not in ("cosine", "distance"):
            raise LexloomError(f"metric must be 'cosine' or 'distance', not {metric!r}.")
        self.metric = metric
        self.axes = None if axes is None else [str(name) for name in axes]
        if self.axes is not None and len(self.axes) != max(self.dim, 2):
            raise LexloomError(f"axes needs {max(self.dim, 2)} names, but has {len(self.axes)}.")

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, limit: int | None = None) -> "WordVectors":
        """Read a lexloom model's vectors, or a word2vec, GloVe or fastText `.vec` file.

        The content tells the format and any compression. `limit` keeps that many first words.
        """
        limit = None if limit is None else whole_number("limit", limit)
        if not is_model_file(path):
            return cls(*read_vectors(path, limit))
        vectors = load(path).vectors
        return vectors if limit is None else vectors.select(vectors.words[:limit])

    def save(self, path: str | os.PathLike[str], format: str = "word2vec") -> None:
        """Write as `word2vec`, `word2vec-binary`, `glove` or `projector`, which makes a folder."""
        write_vectors(path, self.words, self.matrix, format)

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self._find(word) is not None

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        if self.unseen and isinstance(word, str) and (vector := self.lookup([word])[0]).any():
            return vector
        return self.matrix[self.index(word)]

    def __repr__(self) -> str:
        return f"WordVectors({len(self):,} words, dim={self.dim}, metric={self.metric!r})"

    def index(self, word: str) -> int:
        """The row of a word, as typed or else as the tokenizer would read it."""
        row = self._find(word)
        if row is not None:
            return row
        if not isinstance(word, str):
            raise LexloomError(f"A word must be a str, not {type(word).__name__}.")
        close = difflib.get_close_matches(word.lower(), self.words[:_SPELLING_CANDIDATES], 3, 0.7)
        hint = f" Close spellings: {', '.join(map(repr, close))}." if close else ""
        if not word.isascii() and len(word) > 1 and all(map(self.__contains__, word)):
            hint += " Its characters are: Chinese, Japanese and Thai are read one at a time."
        raise LexloomError(f"{word!r} is not in the vocabulary of {len(self):,} words.{hint}")

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A row for each word: its own, or else one from its subwords, or else zeros."""
        rows = np.array([-1 if (row := self._find(w)) is None else row for w in words], np.intp)
        matrix, lacking = np.zeros((len(rows), self.dim), np.float32), np.flatnonzero(rows < 0)
        matrix[rows >= 0] = self.matrix[rows[rows >= 0]]
        if self.unseen and len(lacking):
            matrix[lacking] = self.unseen([words[at] for at in lacking.tolist()])
        return matrix

    def select(self, words: Iterable[str]) -> "WordVectors":
        """A smaller table of these words, in this order."""
        if isinstance(words, str):
            raise LexloomError(f"Expected a list of words, not the one str {words!r}.")
        rows = list(dict.fromkeys(map(self.index, words)))
        chosen = [self.words[row] for row in rows]
        return WordVectors(chosen, self.matrix[rows], metric=self.metric, axes=self.axes)

    def similarity(self, first: str, second: str) -> float:
        """How alike two words are: 1 at most."""
        pair = self.select(sorted([first, second], key=self.index))
        return float(pair._similarities(pair.matrix[:1])[0, -1])

    def most_similar(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """The `k` nearest other words with their similarities, nearest first."""
        row = self.index(word)
        return self._nearest(self.matrix[row], k, {row})

    def analogy(self, a: str, b: str, c: str, k: int = 5) -> list[tuple[str, float]]:
        """Answers to "`a` is to `b` as `c` is to what?", best first and without those three."""
        rows = [self.index(word) for word in (a, b, c)]
        terms = self.matrix[rows]
        if self.metric == "cosine":
            terms = terms * self._inverse_norms[rows, None]
        return self._nearest(terms[1] - terms[0] + terms[2], k, set(rows))

    def neighbours(self, k: int = 10) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Every word's nearest other words: their rows and their similarities, each (words, k)."""
        k = max(min(whole_number("k", k), len(self) - 1), 0)
        rows = np.empty((len(self), k), np.intp)
        similarities = np.empty((len(self), k), np.float32)
        step = max(_BLOCK_SIZE // max(len(self), 1), 1)
        for start in range(0, len(self), step):
            block = self._similarities(self.matrix[start : start + step])
            for row, scores in enumerate(block, start):
                rows[row] = _best_rows(scores, k, {row})
                similarities[row] = scores[rows[row]]
        return rows, similarities

    def _find(self, word: object) -> int | None:
        if not isinstance(word, str):
            return None
        if word in self._rows:
            return self._rows[word]
        composed = unicodedata.normalize("NFC", word)
        for form in (composed, unicodedata.normalize("NFC", word.lower())):
            if form in self._rows:
                return self._rows[form]
        folded = fold_word(composed)
        return self._rows.get(folded, self._folded_rows.get(folded))

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        """Of words that fold to the same, the commonest."""
        return {fold_word(self.words[row]): row for row in reversed(foldable(self.words))}

    @cached_property
    def _inverse_norms(self) -> NDArray[np.float32]:
        return _inverse_norms(self.matrix)

    def _similarities(self, queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """(queries, dim) to (queries, words)."""
        if self.metric == "distance":
            return (1 / (1 + _distances(queries, self.matrix))).astype(np.float32)
        cosines = (queries * _inverse_norms(queries)[:, None]) @ self.matrix.T
        cosines *= self._inverse_norms
        return np.clip(cosines, -1, 1, out=cosines)

    def _nearest(
        self, query: NDArray[np.float32], k: int, excluded: set[int]
    ) -> list[tuple[str, float]]:
        scores = self._similarities(query[None])[0]
        rows = _best_rows(scores, whole_number("k", k), excluded)
        return [(self.words[row], float(scores[row])) for row in rows]


def _checked_matrix(values: ArrayLike, words: list[str]) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            matrix = np.ascontiguousarray(values, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise LexloomError(f"The vectors are not a table of numbers: {error}") from error
    if matrix.ndim != 2 or len(matrix) != len(words) or matrix.shape[1] == 0:
        raise LexloomError(
            f"{len(words):,} words need a matrix of shape ({len(words)}, dim), not {matrix.shape}."
        )
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        word = words[np.isfinite(matrix).all(axis=1).argmin()]
        raise LexloomError(f"The vector of {word!r} holds NaN or infinity.")
    return matrix


def _number_words(words: list[str]) -> dict[str, int]:
    if not all(issubclass(kind, str) for kind in set(map(type, words))):
        row = next(row for row, word in enumerate(words) if not isinstance(word, str))
        raise LexloomError(f"Word {row} is {words[row]!r}, not a str.")
    rows = dict(zip(words, range(len(words)), strict=True))
    if len(rows) < len(words):
        repeated = next(word for row, word in enumerate(words) if rows[word] != row)
        raise LexloomError(f"The word {repeated!r} is listed more than once.")
    return rows


def _inverse_norms(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """One over each row's length, and 0 for a zero row, which is then similar to nothing."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    usable = norms > np.finfo(np.float32).tiny
    return np.divide(1, norms, out=np.zeros_like(norms), where=usable).astype(np.float32)


def _distances(queries: NDArray[np.float32], matrix: NDArray[np.float32]) -> NDArray[np.float64]:
    # |a - b|² = |a|² + |b|² - 2ab is one matrix product, but it cancels too much for float32.
    a, b = queries.astype(np.float64), matrix.astype(np.float64)
    lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    squares = lengths - 2 * a @ b.T
    squares[squares < 1e-14 * lengths] = 0  # Only rounding is left between equal vectors.
    return np.sqrt(squares)


def _best_rows(scores: NDArray[np.float32], k: int, excluded: set[int]) -> list[int]:
    """The rows of the `k` highest scores. Among equals the commoner word comes first."""
    wanted = min(k + len(excluded), len(scores))
    # The best of a prefix bound the best of all from below, and one comparison then drops most.
    sample = scores[: max(wanted, len(scores) // 16)]
    rows = np.flatnonzero(scores >= np.partition(sample, -wanted)[-wanted])
    rows = rows[scores[rows] >= np.partition(scores[rows], -wanted)[-wanted]]
    ranked = rows[np.argsort(-scores[rows], kind="stable")[:wanted]]
    return [row for row in ranked.tolist() if row not in excluded][:k]
