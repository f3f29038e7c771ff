"""A fastText file's word vectors, which are computed on demand."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lexloom.models.fasttext.input_layer import InputLayer
from lexloom.runtime.threads import run_tasks, spans
from lexloom.vectors import WordVectors

_TASK_WORDS = 2**12


class FastTextVectors(WordVectors):
    """`matrix` reads the whole file, however large. Looking words up reads only their rows."""

    def __init__(self, layer: InputLayer, threads: int | None) -> None:
        self._input, self._threads = layer, threads
        super().__init__([], np.zeros((0, self.dim)), unseen=layer.of_words)
        del self.matrix
        self.words = layer.file.entries.take(slice(layer.file.word_count)).words()
        self._rows = dict(zip(self.words, range(len(self.words)), strict=True))

    @property
    def dim(self) -> int:
        return self._input.file.args.dim

    @cached_property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        return self._of_rows(np.arange(len(self.words)))

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """As in fastText, a word gets its subwords' vector even if only its case is new."""
        rows = np.array([self._rows.get(word, -1) for word in words], np.intp)
        matrix, unseen = np.zeros((len(rows), self.dim), np.float32), np.flatnonzero(rows < 0)
        matrix[unseen] = self._input.of_words([words[at] for at in unseen.tolist()])
        lacking = unseen[~matrix[unseen].any(axis=1)]
        rows[lacking] = self.rows(words[at] for at in lacking.tolist())
        matrix[rows >= 0] = self._of_rows(rows[rows >= 0])
        return matrix

    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(rows), self.dim), np.float32)

        def fill(span: tuple[int, int]) -> None:
            part = slice(*span)
            matrix[part] = self._input.of_spans(self._input.file.entries.take(rows[part]))

        run_tasks(fill, spans(len(rows), _TASK_WORDS), self._threads)
        return matrix
