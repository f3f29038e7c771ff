"""The public face of the text regressor."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from lexloom.models.bag.explanation import TYPICAL_LENGTH, feature_shares, strongest_features
from lexloom.models.bag.fitted import FittedBag, rounded, shareable_phrases, with_subwords_folded
from lexloom.models.bag.network import all_logits
from lexloom.models.bag.saving import export_bag, restore_bag
from lexloom.models.labelling.labels import sample_weights
from lexloom.models.protocols import ScoredTexts
from lexloom.models.regressor.learner import Learner, Scale
from lexloom.models.regressor.options import TextRegressorOptions
from lexloom.models.regressor.scores import RegressorScores, find_outliers, read_scores
from lexloom.models.scikit_learn import MetadataRouting, text_tags
from lexloom.models.trainable import TrainableModel
from lexloom.options import Rule, whole_number
from lexloom.runtime.kernel import kernel
from lexloom.storage.model_file import ModelFile
from lexloom.text.features import Bags
from lexloom.text.inputs import as_list, check_text, map_chunks
from lexloom.text.vocabulary import Vocabulary
from lexloom.training.run import Run, RunOptions
from lexloom.vectors import WordVectors
from lexloom.wasm.program import MAX_BYTES, Buffers, Program, Step, accept_text

_SURE_TEXTS = 20  # A feature in this many texts has half of its effect as its confidence.


@dataclass(kw_only=True, eq=False, repr=False)
class TextRegressor(TextRegressorOptions, TrainableModel, MetadataRouting):
    """Gives texts a number, from a weighted sum over their words and n-grams."""

    kind: ClassVar[str] = "regressor"
    _QUANTIZED = ("evidence", "confidence")

    def fit(
        self,
        texts: Iterable[str],
        scores: Iterable[float],
        valid: tuple[Iterable[str], Iterable[float]] | None = None,
        sample_weight: Iterable[float] | None = None,
        **run: Unpack[RunOptions],
    ) -> Self:
        """Learn from every text. The scores may be on any scale."""
        started = Run.start(self, texts, **run)
        learner = Learner(started, texts, scores, valid, sample_weight)
        return self._train(started, learner, learner.summary, learner.identity())

    @property
    def _fitted(self) -> FittedBag:
        self._require_fitted()
        return self._bag

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """A number for each text, within the range of the training scores."""
        return self.score_texts(texts).scores

    def score_texts(self, texts: Iterable[str]) -> ScoredTexts:
        """As `predict`, with how much of each text the model knows."""
        fitted, empty = self._fitted, [np.zeros(0, kind) for kind in (float, float, int, bool)]

        def score(part: list[str]) -> tuple[np.ndarray, ...]:
            (bags, has_features), scores = fitted.read(part), np.empty((2, len(part)))
            _to_scores(self._scale, bags, fitted.network.logits(bags, 1), *scores)
            return *scores, bags.known_words, has_features

        parts = map_chunks(as_list(texts, "texts"), self.threads, score)
        return ScoredTexts(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def known_words(self, texts: Iterable[str]) -> np.ndarray:
        return self.score_texts(texts).known_words

    def evaluate(self, texts: Iterable[str], scores: Iterable[float]) -> RegressorScores:
        truth = read_scores(scores, len(predicted := self.predict(texts)))
        find_outliers(truth, scores, *self._scale.range, "counted, and sway the figures")
        return RegressorScores.of(predicted, truth)

    def score(
        self,
        texts: Iterable[str],
        scores: Iterable[float],
        sample_weight: Iterable[float] | None = None,
    ) -> float:
        """R²: the share of the scores' variance that the predictions explain."""
        truth = read_scores(scores, len(predicted := self.predict(texts)))
        weights = sample_weights(sample_weight, len(truth))
        error = weights @ (truth - predicted) ** 2
        if not np.ptp(truth[weights > 0]):
            return float(not error)  # As in scikit-learn.
        return float(1 - error / (weights @ (truth - np.average(truth, weights=weights)) ** 2))

    def explain(self, text: str) -> list[tuple[str, float]]:
        """Each word's and phrase's share, largest first. They and `baseline()` make the score."""
        shares = feature_shares(self._fitted, check_text(text), np.ones(1))
        total = sum(share for _, share in shares)
        factor = (self.predict([text]).item() - self.baseline()) / total if total else 0
        return [(name, share * factor) for name, share in shares]

    def baseline(self) -> float:
        """The part of the score that is the same for every text with something known."""
        bias = self._fitted.network.bias
        return self._scale.scores(bias).item()

    def top_features(self, k: int = 10, sign: int = 0) -> list[tuple[str, float]]:
        """The words and phrases that most raise the score (`sign` 1), lower it (-1), or either."""
        k, sign = whole_number("k", k), Rule(int, -1, 1).check("sign", sign)
        found = [
            (name, side * evidence * self._scale.gain)
            for side in ([sign] if sign else [1, -1])
            for name, evidence in strongest_features(
                self._fitted, np.array([side]), k, self._shareable
            )
            if evidence > 0
        ]
        return sorted(found, key=lambda pair: -abs(pair[1]))[:k]

    def _program(self) -> Program:
        features, network, buffers = self._fitted.features, self._bag.network, Buffers.room_for(1)
        read, bags = features.reader(1, MAX_BYTES, MAX_BYTES, cached=False)
        (stored, setup), logits = features.rebuilding(), np.empty((1, 1), np.float32)
        steps: list[Step] = [
            partial(accept_text, buffers),
            partial(read, *buffers[:2]),
            partial(all_logits, network, bags, network.room_for_pooled(), logits),
            partial(_to_scores, self._scale, bags, logits, buffers.values, np.empty(1)),
        ]
        return Program({}, buffers, [stored, network], setup, {"predict": steps})

    def _vocabulary(self) -> Vocabulary:
        return self._fitted.features.vocabulary

    def _word_vectors(self) -> WordVectors:
        words, bag = self._vocabulary().words, self._bag
        rows = bag.network.layers.table.values[: len(words)] * (self._scale.gain / TYPICAL_LENGTH)
        rows *= 1 if bag.confidence is None else bag.confidence[: len(words), None]
        vectors = WordVectors(words, rows, metric="distance", axes=["lower", "higher"])
        vectors.supervised = True
        return vectors

    def _describe(self) -> dict[str, Any]:
        return self._fitted.describe() | {"score_range": list(self._scale.range)}

    def _adopt(self, learner: Learner) -> None:
        features, examples, (texts, effects) = learner.features, learner.examples, learner.counts[0]
        network = with_subwords_folded(learner.networks[0], *examples[1:3])
        confidence = (effects * texts / (texts + _SURE_TEXTS))[: features.first_subword]
        shareable = shareable_phrases(features, examples, texts)
        self._bag = FittedBag(features, network, rounded(confidence), shareable)
        self._scale = learner.calibrated()

    def _export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header, arrays = export_bag(self._fitted)
        return header | self._scale._asdict(), arrays

    def _restore(self, file: ModelFile) -> None:
        self._bag = FittedBag(*restore_bag(file, self.options_, self._tokenizer, 1))
        header, rule = file.header["model"], Rule(float, -1e36, 1e36)
        self._scale = Scale(*(rule.check(name, header[name]) for name in Scale._fields))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        return text_tags("regressor", regressor_tags=RegressorTags())


@kernel
def _to_scores(
    scale: Scale, bags: Bags, logits: np.ndarray, out: np.ndarray, unclipped: np.ndarray
) -> int:
    for text in range(len(out)):
        empty = bags.offsets[text] == bags.offsets[text + 1]
        unclipped[text] = scale.mean if empty else scale.gain * logits[text, 0] + scale.shift
        out[text] = min(max(unclipped[text], scale.lowest), scale.highest)
    return len(out)
