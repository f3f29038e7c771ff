"""The public face of the text classifier."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, Unpack, cast

import numpy as np

from lexloom.models.bag.explanation import strongest_features
from lexloom.models.classifier import explanation, saving
from lexloom.models.classifier.fitted import Fitted
from lexloom.models.classifier.learning.data import read
from lexloom.models.classifier.learning.leakage import leaks_labels
from lexloom.models.classifier.learning.splits import split
from lexloom.models.classifier.learning.trainer import Trainer
from lexloom.models.classifier.options import TextClassifierOptions
from lexloom.models.classifier.predictor import Predictor
from lexloom.models.classifier.vectors import ClassifierVectors
from lexloom.models.labelling.decisions import DecisionRule
from lexloom.models.labelling.labels import Label
from lexloom.models.labelling.model import LabellingModel
from lexloom.models.pretrained import match
from lexloom.models.protocols import Predictions, Result
from lexloom.models.scikit_learn import MetadataRouting
from lexloom.models.trainable import TrainableModel
from lexloom.options import whole_number
from lexloom.storage.model_file import ModelFile
from lexloom.text.inputs import as_list, check_text, map_chunks
from lexloom.text.vocabulary import Vocabulary
from lexloom.training.run import Run, RunOptions
from lexloom.vectors import WordVectors
from lexloom.wasm.program import Program


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(TextClassifierOptions, TrainableModel, LabellingModel, MetadataRouting):
    """Gives texts their labels, from pooled vectors of their words and n-grams."""

    kind: ClassVar[str] = "classifier"
    _QUANTIZED = ("evidence", "sparse_values", "table", "word_vectors", "confidence")
    _classes = None

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Label] | Iterable[Iterable[Label]],
        valid: tuple[Iterable[str], Iterable[Any]] | None = None,
        sample_weight: Iterable[float] | None = None,
        unlabelled: Iterable[str] | None = None,
        **run: Unpack[RunOptions],
    ) -> Self:
        """Learn from every text. A list of labels for each makes the task multi-label.

        The texts are read once, to their end, before the labels are looked at, and are not kept.
        `unlabelled` texts are learned from too, if cross-validation shows that they help.
        """
        started, pretrained = Run.start(self, texts, **run), None
        if unlabelled is None and self.teacher is None:
            data = split(read(started, texts, labels, sample_weight), valid)
        else:
            # Imported here, as it loads SciPy, which prediction never waits for.
            from lexloom.models.classifier.unlabelled.self_training import self_trained

            data = self_trained(started, texts, labels, sample_weight, valid, unlabelled)
        if started.pretrained is not None:
            corpus, words = data.corpus, data.features.vocabulary.words
            counts, most = corpus.counts[: len(words)], started.options.max_vocab
            pretrained = match(started.pretrained, corpus.tokenizer, words, counts, most)
            if not pretrained.supervised and leaks_labels(data, pretrained):
                pretrained = pretrained._replace(supervised=True)
        trainer = Trainer(data, pretrained, started.threads)
        return self._train(data.run, trainer, data.summary, data.identity())

    @property
    def _fitted(self) -> Fitted:
        self._require_fitted()
        return self._predictor.fitted

    @property
    def classes_(self) -> np.ndarray:
        if self._classes is None:
            self._require_fitted()
        return cast(np.ndarray, self._classes)

    @property
    def multi_label_(self) -> bool:
        return self._fitted.multi_label

    @property
    def threshold_(self) -> float | None:
        return self._fitted.calibration.threshold if self.multi_label_ or self.floor_ else None

    @property
    def floor_(self) -> float:
        return self._fitted.calibration.floor

    def map_verdicts(
        self, texts: Iterable[str], use: Callable[[Predictions], Result]
    ) -> list[Result]:
        width, predictions = len(self.classes_), self._predictor.predictions
        texts = as_list(texts, "texts")
        return map_chunks(texts, self.threads, lambda part: use(predictions(part)), width)

    def __getstate__(self) -> dict[str, Any]:
        """As in its file, a trained model leaves its teacher behind, which may not pickle."""
        taught = callable(self.teacher) and self.__sklearn_is_fitted__()
        return vars(self) | ({"teacher": None} if taught else {})

    def _probabilities_of(self, text: str) -> np.ndarray:
        return self._predictor.probabilities_of(text)

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's pooled vector, as wide as `vectors`."""
        self._require_fitted()
        return self._vectors_of.embed(as_list(texts, "texts"), self.threads)

    def explain(self, text: str, label: Label | None = None) -> list[tuple[str, float]]:
        """Each word's and phrase's share of a label's score, largest first.

        The label is the likeliest unless given. The shares and `baseline(label)` add up to its
        log odds or, with three or more exclusive labels, its log probability less the labels' mean.
        """
        number = self.label_index(self.classify(text)[0][0] if label is None else label)
        return explanation.shares(self._fitted, check_text(text), number)

    def baseline(self, label: Label) -> float:
        """The part of a label's score that is the same for every text with something known."""
        return explanation.score(self._fitted, self.label_index(label), 0.0)

    def top_features(self, label: Label, k: int = 10) -> list[tuple[str, float]]:
        """The words and phrases that speak most for a label, with their evidence."""
        direction = explanation.direction_of(self._fitted, self.label_index(label))
        return strongest_features(self._fitted, direction, whole_number("k", k), self._shareable)

    def _program(self) -> Program:
        self._require_fitted()
        return self._predictor.program(DecisionRule.of(self))

    def _vocabulary(self) -> Vocabulary:
        return self._fitted.features.vocabulary

    def _word_vectors(self) -> WordVectors:
        return self._vectors_of.words()

    def _describe(self) -> dict[str, Any]:
        fitted, facts = self._fitted, self._fitted.describe()
        facts["parameters"] += 0 if fitted.word_vectors is None else fitted.word_vectors.size
        if self.options_["precision"] is not None:
            facts["threshold"] = self.threshold_
        return facts | {"labels": fitted.classes, "multi_label": fitted.multi_label}

    def _adopt(self, learner: Trainer) -> None:
        self._use(Fitted.of(learner))

    def _export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return saving.export(self._fitted)

    def _restore(self, file: ModelFile) -> None:
        self._use(saving.restore(file, self.options_, self._tokenizer))

    def _use(self, fitted: Fitted) -> None:
        plain = all(isinstance(label, int) and abs(label) < 2**63 for label in fitted.classes)
        self._predictor, self._vectors_of = Predictor(fitted), ClassifierVectors(fitted)
        self._indicator = fitted.indicator
        self._classes = np.array(fitted.classes, None if plain else object)
