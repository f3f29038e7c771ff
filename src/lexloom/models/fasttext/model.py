"""A fastText file as a model: word vectors, and for a supervised one, labels too."""

import hashlib
import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from lexloom.models.base import BaseModel
from lexloom.models.fasttext.bags import LABEL_PREFIX, TOKEN
from lexloom.models.fasttext.file import FastTextFile, damaged, read_file
from lexloom.models.fasttext.input_layer import InputLayer
from lexloom.models.fasttext.matrices import QuantisedMatrix
from lexloom.models.fasttext.output_layer import OutputLayer
from lexloom.models.fasttext.spans import END
from lexloom.models.fasttext.vectors import FastTextVectors
from lexloom.models.labelling.model import LabellingModel
from lexloom.models.protocols import Predictions, Result
from lexloom.storage.model_source import ModelSource
from lexloom.text.inputs import as_list, check_text, map_chunks

_THRESHOLD = 0.5


class FastTextModel(BaseModel):
    """A skip-gram or CBOW model. `lexloom.load` makes it."""

    kind = "fasttext"

    def __init__(self, file: FastTextFile, threads: int | None = None) -> None:
        self._file, self.threads = file, threads

    @staticmethod
    def from_source(source: ModelSource) -> "FastTextModel":
        file = read_file(source.name, source.array())
        return (FastTextClassifier if file.args.model == "supervised" else FastTextModel)(file)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._file, self.threads)

    @cached_property
    def _input(self) -> InputLayer:
        return InputLayer(self._file)

    def tokenize(self, text: str) -> list[str]:
        """As fastText splits: at ASCII spaces, without `__label__` tokens, up to any </s>."""
        tokens = [*TOKEN.findall(check_text(text)), END]
        read = tokens[: tokens.index(END)]
        return [token for token in read if not token.startswith(LABEL_PREFIX)]

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """A row for each text, as fastText's `get_sentence_vector` gives."""
        dim = self._file.args.dim
        parts = map_chunks(as_list(texts, "texts"), self.threads, self._embed, dim)
        return np.concatenate([np.zeros((0, dim), np.float32), *parts])

    def _embed(self, texts: list[str]) -> np.ndarray:
        """The mean of the words' unit vectors."""
        split = list(map(TOKEN.findall, texts))
        numbers = {word: number for number, word in enumerate(set(chain.from_iterable(split)))}
        vectors = self._input.of_words(list(numbers))
        norms = np.linalg.norm(vectors, axis=1)
        out = np.zeros((len(texts), vectors.shape[1]), np.float32)
        for row, words in zip(out, split, strict=True):
            ids, counts = np.unique(np.fromiter(map(numbers.get, words), int), return_counts=True)
            ids, counts = ids[norms[ids] > 0], counts[norms[ids] > 0]
            row[:] = np.einsum("i,ij", counts / norms[ids] / max(counts.sum(), 1), vectors[ids])
        return out

    def info(self) -> dict[str, Any]:
        file = self._file
        return {
            "format_version": file.version,
            "kind": self.kind,
            "vocabulary_size": file.word_count,
            "parameters": math.prod(file.input.shape) + math.prod(file.output.shape),
            "options": file.args._asdict() | {"quantize": isinstance(file.input, QuantisedMatrix)},
        }

    def fingerprint(self) -> str:
        return hashlib.sha256(self._file.content.data).hexdigest()

    def _word_vectors(self) -> FastTextVectors:
        return FastTextVectors(self._input, self.threads)

    def _summary(self) -> dict[str, Any]:
        info = self.info()
        return {name: info.get(name) for name in ("labels", "vocabulary_size")} | info["options"]


class FastTextClassifier(FastTextModel, LabellingModel):
    """A supervised model. It is multi-label if it was trained with the one-vs-all loss."""

    @cached_property
    def _labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels in sorted order, and the place there of each of the file's."""
        names = self._file.labels
        # A file does not record its labels' prefix, so any but the usual one stays.
        if all(name.startswith(LABEL_PREFIX) for name in names):
            names = [name.removeprefix(LABEL_PREFIX) or name for name in names]
        classes, columns = np.unique(np.array(names, object), return_inverse=True)
        if len(classes) < len(names):
            raise damaged(self._file.name, "its dictionary lists a label twice")
        return classes, columns

    @cached_property
    def _output(self) -> OutputLayer:
        _, columns = self._labels
        return OutputLayer(self._file, columns.astype(np.uint32))

    @property
    def classes_(self) -> np.ndarray:
        classes, _ = self._labels
        return classes

    @property
    def label_tokens_(self) -> frozenset[str]:
        return frozenset(name for name in self._file.labels if not name.startswith(LABEL_PREFIX))

    @property
    def multi_label_(self) -> bool:
        return self._file.args.loss == "ova"

    @property
    def threshold_(self) -> float | None:
        return _THRESHOLD if self.multi_label_ else None

    def map_verdicts(
        self, texts: Iterable[str], use: Callable[[Predictions], Result]
    ) -> list[Result]:
        def predict(chunk: list[str]) -> Result:
            vectors, known_words, has_features = self._input.of_texts(chunk)
            probabilities = self._output.probabilities(vectors)
            log_odds = partial(self._output.log_odds, vectors)
            return use(Predictions(probabilities, known_words, has_features, log_odds))

        width = max(len(self.classes_), self._file.args.dim)
        return map_chunks(as_list(texts, "texts"), self.threads, predict, width)

    def _embed(self, texts: list[str]) -> np.ndarray:
        return self._input.of_texts(texts).vectors

    def info(self) -> dict[str, Any]:
        return super().info() | {"labels": self.classes_.tolist(), "multi_label": self.multi_label_}
