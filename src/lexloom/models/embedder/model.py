"""The public face of the embedder."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from itertools import compress
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from lexloom.models.embedder.growing import inheriting
from lexloom.models.embedder.learner import SkipGramLearner
from lexloom.models.embedder.options import TextEmbedderOptions
from lexloom.models.embedder.phrases import Phrases
from lexloom.models.embedder.typos import UnseenWords
from lexloom.models.feature_file import export_features, restore_features
from lexloom.models.scikit_learn import text_tags
from lexloom.models.text_vectors import READING, TextVectors
from lexloom.models.trainable import TrainableModel
from lexloom.options import Rule
from lexloom.storage.model_file import ModelFile, strings_array
from lexloom.text.paragraphs import in_paragraphs
from lexloom.text.vocabulary import Vocabulary
from lexloom.training.run import Run, RunOptions
from lexloom.vectors import WordVectors
from lexloom.wasm.program import Program


@dataclass(kw_only=True, eq=False, repr=False)
class TextEmbedder(TextEmbedderOptions, TrainableModel):
    """Learns a vector for each word from the words around it, and gives each text a vector."""

    kind: ClassVar[str] = "embedder"
    _QUANTIZED: ClassVar[tuple[str, ...]] = ("table", "subword_table", "phrase_table")

    def fit(self, texts: Iterable[str], y: Any = None, **run: Unpack[RunOptions]) -> Self:
        """Learn from texts, which are read once and not kept. `y` is for pipelines alone."""
        started = inheriting(Run.start(self, texts, **run))
        corpus = started.read(in_paragraphs(texts), line_end=True)
        data: list[np.ndarray] = [corpus.ids, strings_array(corpus.words)]
        learner, summary = SkipGramLearner(started, corpus), corpus.summary()
        del corpus  # Most of a large one's words are too rare to keep, and they take much memory.
        if (shareable := summary.shareable) is not None:
            shareable.intersection_update(learner.words)
            if (earlier := started.pretrained) is not None:
                shown = earlier.shareable
                shareable.update(earlier if shown is None else compress(earlier, shown))
        return self._train(started, learner, summary, {"training data": data})

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """A row of length 1 for each text, or of zeros if nothing in it is known."""
        self._require_fitted()
        return self._text_vectors.embed(texts, self.threads)

    def transform(self, texts: Iterable[str]) -> Any:
        """`embed`, under scikit-learn's name, and as a data frame if `set_output` asks for one."""
        vectors, sklearn = self.embed(texts), sys.modules.get("sklearn")
        usual = sklearn.get_config()["transform_output"] if sklearn else "default"
        kind = getattr(self, "_sklearn_output_config", {}).get("transform", usual)
        if kind == "default":
            return vectors
        frame, names = import_module(kind).DataFrame, self.get_feature_names_out().tolist()
        if kind == "polars":
            return frame(vectors, names, orient="row")
        return frame(
            vectors, getattr(texts, "index", None) if hasattr(texts, "iloc") else None, names
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform is not None:
            rule = Rule(str, choices=("default", "pandas", "polars"))
            # Under this name, `sklearn.clone` carries it over.
            self._sklearn_output_config = {"transform": rule.check("transform", transform)}
        return self

    def fit_transform(self, texts: Iterable[str], y: Any = None, **run: Any) -> Any:
        texts = list(texts) if iter(texts) is texts else texts  # A generator is read only once.
        return self.fit(texts, **run).transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"textembedder{column}" for column in range(self.vectors.dim)], object)

    def known_words(self, texts: Iterable[str]) -> np.ndarray:
        """How many words of each text have a vector of their own."""
        self._require_fitted()
        return self._text_vectors.known_words(texts, self.threads)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        return text_tags(None, transformer_tags=TransformerTags(preserves_dtype=[]))

    def _program(self) -> Program:
        self._require_fitted()
        return self._text_vectors.program()

    def _vocabulary(self) -> Vocabulary:
        return self._text_vectors.features.vocabulary

    def _word_vectors(self) -> WordVectors:
        features, table = self._text_vectors.features, self._text_vectors.table
        unseen = UnseenWords(self._text_vectors) if self.options_["subwords"] else None
        words, (names, rows, places) = features.vocabulary.words, self._phrases
        if names:  # Otherwise the table need not be copied.
            words = np.insert(np.array(words, object), places, names).tolist()
            table = np.insert(table, places, rows, axis=0)
        vectors = WordVectors(words, table, unseen=unseen)
        kept = ["tokenizer", "lowercase", "subwords", *(["phrases"] if names else [])]
        vectors.inherited = {name: self.options_[name] for name in kept}
        return vectors

    def _describe(self) -> dict[str, Any]:
        features = self._text_vectors.features
        sizes = {"vocabulary_size": len(features.vocabulary), "subwords": len(features.subwords)}
        sizes["phrases"] = phrases = len(self._phrases.names)
        return {"parameters": (len(features) + phrases) * self.options_["dim"], **sizes}

    def _adopt(self, learner: SkipGramLearner) -> None:
        self._text_vectors, self._phrases = learner.result()

    def _export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        tables = self._text_vectors
        header, arrays = export_features(tables.features)
        arrays["table"] = tables.table.astype(np.float16)
        if tables.subword_table is not None:
            arrays["subword_table"] = tables.subword_table.astype(np.float16)
        names, rows, places = self._phrases
        if names:
            arrays |= {"phrase_names": strings_array(names), "phrase_places": places}
            arrays["phrase_table"] = rows.astype(np.float16)
        return header, arrays

    def _restore(self, file: ModelFile) -> None:
        features, dim = restore_features(file, READING, self._tokenizer), int(self.options_["dim"])
        if len(features.phrases):
            raise ValueError("it has phrases")
        subwords = len(features.subwords)
        self._text_vectors = TextVectors(
            features,
            file.array("table", np.float32, len(features.vocabulary), dim),
            file.array("subword_table", np.float32, subwords, dim) if subwords else None,
        )
        self._phrases = Phrases.none(dim)
        if file.header["info"]["phrases"]:
            count = len(names := file.strings("phrase_names"))
            places = file.array("phrase_places", np.int64, count).clip(0, len(features.vocabulary))
            rows = file.array("phrase_table", np.float32, count, dim)
            self._phrases = Phrases(names, rows, places)
