"""A table of word vectors: look-up, neighbours and analogies."""

import difflib
import numbers
import os
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lexloom.errors import LexloomError
from lexloom.options import as_path, whole_number
from lexloom.storage.loading import is_model_file, load
from lexloom.text.folding import fold_word, foldable
from lexloom.text.joining import close_up
from lexloom.vectors.names import format_for
from lexloom.vectors.nearest import best_rows, distances, inverse_norms
from lexloom.vectors.questions import read_questions
from lexloom.vectors.reader import read_vectors
from lexloom.vectors.scores import VectorScores, score_vectors
from lexloom.vectors.writer import write_vectors

Metric = Literal["cosine", "distance"]
Term = str | ArrayLike  # A word or a vector.

# Spellings are sought among this many of the commonest words, so that an error comes quickly.
_SPELLING_CANDIDATES = 50_000
# Similarities held at once while every word's neighbours are found.
_BLOCK_SIZE = 2**22
_JOINERS = re.compile(r"[\s_-]+")  # That people, and vector files, put between a phrase's words.


class WordVectors:
    """Words, commonest first, each with one row of a float32 matrix.

    With `metric="distance"`, similarity is 1 / (1 + Euclidean distance) and not the cosine,
    which says little when there are only a few columns. A single column always goes by distance.

    `axes` names the labels when the columns are evidence for labels: one name a column or, for a
    single column, the label that negative values favour and then the one that positive values do.

    `unseen` makes a row for each of a list of other words from their subwords: zeros if it cannot.
    """

    # Which words a map may pick by itself. A model leaves out those of only one or two texts.
    shareable: NDArray[np.bool_] | None = None
    supervised = False  # Whether they were learned from labels, as a classifier's are.
    inherited: Mapping[str, Any] = MappingProxyType({})  # An embedder's options, to grow it with.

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
        self.metric: Metric = metric if self.dim > 1 else "distance"
        self.axes = None if axes is None else [str(name) for name in axes]
        if self.axes is not None and len(self.axes) != max(self.dim, 2):
            raise LexloomError(f"axes needs {max(self.dim, 2)} names, but has {len(self.axes)}.")

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, limit: int | None = None) -> "WordVectors":
        """Read a lexloom model's vectors, or a word2vec, GloVe or fastText `.vec` file.

        The content tells the format and any compression. `limit` keeps that many first words.
        """
        path = as_path("path", path)
        limit = None if limit is None else whole_number("limit", limit)
        if is_model_file(path):
            vectors = load(path).vectors
            return vectors if limit is None else vectors.select(vectors.words[:limit])
        words, matrix = read_vectors(os.fspath(path), limit)
        try:
            return cls(words, matrix)
        except LexloomError as error:
            raise LexloomError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write as `word2vec`, `word2vec-binary`, `glove` or `projector`, which makes a folder.

        Without `format`, the name's extension decides.
        """
        path = as_path("path", path)
        write_vectors(path, self.words, self.matrix, format or format_for(path))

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
        return self._vectors_of([word])[0]

    def __repr__(self) -> str:
        return f"WordVectors({len(self):,} words, dim={self.dim}, metric={self.metric!r})"

    def index(self, word: str) -> int:
        """The row of a word, as typed or else as the tokenizer would read it."""
        if (row := self._find(word)) is None:
            raise self._not_found(word)
        return row

    def rows(self, words: Iterable[str]) -> NDArray[np.intp]:
        """Each word's row, or -1."""
        return np.array([-1 if (row := self._find(w)) is None else row for w in words], np.intp)

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A row for each word: its own, or else one from its subwords, or else zeros."""
        rows = self.rows(words)
        matrix, lacking = np.zeros((len(rows), self.dim), np.float32), np.flatnonzero(rows < 0)
        matrix[rows >= 0] = self.matrix[rows[rows >= 0]]
        if self.unseen and len(lacking):
            matrix[lacking] = self.unseen([words[at] for at in lacking.tolist()])
        return matrix

    def select(self, words: Iterable[str]) -> "WordVectors":
        """A smaller table of these words, in this order."""
        if isinstance(words, str):
            raise LexloomError(f"Expected a list of words, not the one str {words!r}.")
        spelled = (word if (row := self._find(word)) is None else self.words[row] for word in words)
        chosen = list(dict.fromkeys(spelled))
        matrix = self._vectors_of(chosen)
        table = WordVectors(chosen, matrix, metric=self.metric, axes=self.axes, unseen=self.unseen)
        table.supervised = self.supervised
        if self.shareable is not None:  # An unseen word has the row -1, and may be shown.
            table.shareable = np.append(self.shareable, True)[self.rows(chosen)]
        return table

    def similarity(self, first: str, second: str) -> float:
        """How alike two words are: 1 at most."""
        # Sorted, so that rounding cannot make the result depend on their order.
        pair = self.select(sorted([first, second], key=str))
        return float(pair._similarities(pair.matrix[:1])[0, -1])

    def most_similar(
        self,
        word: Term | Sequence[Term] | None = None,
        k: int = 10,
        *,
        positive: Term | Sequence[Term] = (),
        negative: Term | Sequence[Term] = (),
    ) -> list[tuple[str, float]]:
        """The `k` words nearest to a word or a vector, with their similarities, nearest first.

        With several, the query is the sum of `word` and `positive`, less that of `negative`.
        The words in the query are left out of the answer.
        """
        added, taken = _terms(word) + _terms(positive), _terms(negative)
        if not added + taken:
            raise LexloomError("most_similar needs a word, a vector, or positive or negative ones.")
        words = [term for term in added + taken if isinstance(term, str)]
        query = self._sum_of(added) - self._sum_of(taken)
        if self.metric == "distance":  # Distance needs a mean, where the cosine ignores scale.
            query /= max(len(added) - len(taken), 1)
        scores = self._similarities(query[None])[0]
        rows = best_rows(scores, whole_number("k", k), set(self.rows(words).tolist()))
        return [(self.words[row], float(scores[row])) for row in rows]

    def analogy(self, a: str, b: str, c: str, k: int = 5) -> list[tuple[str, float]]:
        """Answers to "`a` is to `b` as `c` is to what?", best first and without those three."""
        return self.most_similar(positive=[b, c], negative=[a], k=k)

    def evaluate(
        self,
        path: str | os.PathLike[str],
        *,
        candidates: int = 30_000,
        encoding: str | None = None,
        label_column: str | int | None = None,
    ) -> VectorScores:
        """Score the table on a file of rated word pairs, or of analogy questions.

        An analogy's answer is sought among the `candidates` commonest words. `label_column` is the
        name or number of the ratings' column.
        """
        questions = read_questions(as_path("path", path), encoding, label_column)
        return score_vectors(self, questions, whole_number("candidates", candidates))

    def neighbours(self, k: int = 10) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Every word's nearest other words: their rows and their similarities, each (words, k)."""
        k = max(min(whole_number("k", k), len(self) - 1), 0)
        rows = np.empty((len(self), k), np.intp)
        similarities = np.empty((len(self), k), np.float32)
        step = max(_BLOCK_SIZE // max(len(self), 1), 1)
        for start in range(0, len(self), step):
            block = self._similarities(self.matrix[start : start + step])
            for row, scores in enumerate(block, start):
                rows[row] = best_rows(scores, k, {row})
                similarities[row] = scores[rows[row]]
        return rows, similarities

    def _find(self, word: object) -> int | None:
        if not isinstance(word, str):
            return None
        row = self._find_folded(word)
        if row is None and len(parts := _JOINERS.split(word.strip())) > 1 and all(parts):
            forms = close_up(" ".join(parts)), "_".join(parts), "-".join(parts)
            return next((at for at in map(self._find_folded, forms) if at is not None), None)
        return row

    def _find_folded(self, word: str) -> int | None:
        if word in self._rows:
            return self._rows[word]
        composed = unicodedata.normalize("NFC", word)
        for form in (composed, unicodedata.normalize("NFC", word.lower())):
            if form in self._rows:
                return self._rows[form]
        folded = fold_word(composed)
        return self._rows.get(folded, self._folded_rows.get(folded))

    def _not_found(self, word: object) -> LexloomError:
        if not isinstance(word, str):
            return LexloomError(f"A word must be a str, not {type(word).__name__}.")
        close = difflib.get_close_matches(word.lower(), self.words[:_SPELLING_CANDIDATES], 3, 0.7)
        hint = f" Close spellings: {', '.join(map(repr, close))}." if close else ""
        if not word.isascii() and len(word) > 1 and all(map(self.__contains__, word)):
            hint += " Each of its characters is: Chinese, Japanese and Thai are read one at a time."
        return LexloomError(f"{word!r} is not in the vocabulary of {len(self):,} words.{hint}")

    @cached_property
    def _folded_rows(self) -> dict[str, int]:
        """Of words that fold to the same, the commonest."""
        return {fold_word(self.words[row]): row for row in reversed(foldable(self.words))}

    @cached_property
    def _inverse_norms(self) -> NDArray[np.float32]:
        return inverse_norms(self.matrix)

    def _similarities(self, queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """(queries, dim) to (queries, words)."""
        if self.metric == "distance":
            return (1 / (1 + distances(queries, self.matrix))).astype(np.float32)
        cosines = (queries * inverse_norms(queries)[:, None]) @ self.matrix.T
        cosines *= self._inverse_norms
        return np.clip(cosines, -1, 1, out=cosines)

    def _vectors_of(self, words: Sequence[str]) -> NDArray[np.float32]:
        """As `lookup`, but a word that gets no vector is an error."""
        matrix = self.lookup([word if isinstance(word, str) else "" for word in words])
        for row in np.flatnonzero(~matrix.any(axis=1)).tolist():
            if words[row] not in self:
                raise self._not_found(words[row])
        return matrix

    def _sum_of(self, terms: list[Any]) -> NDArray[np.float32]:
        total = np.zeros(self.dim, np.float32)
        for term in terms:
            row = self._vectors_of([term]) if isinstance(term, str) else self._checked_query(term)
            total += row[0] * (inverse_norms(row) if self.metric == "cosine" else 1)
        return total

    def _checked_query(self, vector: ArrayLike) -> NDArray[np.float32]:
        row = np.asarray(vector)
        if row.dtype.kind not in "iuf" or row.shape != (self.dim,):
            raise LexloomError(
                f"Expected a word or a vector of {self.dim} numbers, "
                f"not {reprlib.repr(vector)}, of shape {row.shape}."
            )
        if self.metric == "cosine" and not row.any():
            raise LexloomError("The query is all zeros, as for a text with nothing known in it.")
        return _checked_matrix(row[None], ["the query"])


def _terms(given: Any) -> list[Any]:
    """The words and vectors in one word, one vector, or a list or matrix of them."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    terms = list(given)
    return [np.array(terms)] if terms and isinstance(terms[0], numbers.Real) else terms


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
