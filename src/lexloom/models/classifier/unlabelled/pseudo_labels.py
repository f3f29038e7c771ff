"""Pseudo-labels: label the pool, learn from the most confident labels, and label it again.

The classifier's logits are blended with a linear discriminant of each view of the texts, and then
propagated over the texts' neighbours. How much each counts is chosen on the folds' true labels.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.fitted import with_subwords_folded
from lexloom.models.classifier import calibration
from lexloom.models.classifier.calibration import Sample, spread
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.discriminant import discriminant
from lexloom.models.classifier.learning.trainer import fit
from lexloom.models.classifier.unlabelled.selection import label_shift, most_confident
from lexloom.models.classifier.unlabelled.views import neighbour_graph, propagated
from lexloom.models.labelling.labels import Labels
from lexloom.models.text_vectors import unit_rows

# The share of the pool that each round learns from. Propagation does the work of the first round.
_SHARES = 0.5, 0.75, 0.95
_ALPHA = 0.7  # Of label propagation: how much of a text's probabilities its neighbours give.
_SHARPENING = 2.0  # Of the logits before propagation, so that sure texts outvote unsure ones.
_LEAST_GAIN = 3.0  # In summed log loss, for propagation. Where it does not help, it harms.


class PseudoLabeller:
    """It works on nodes: the `labelled` texts, in rising order, and then the whole pool."""

    def __init__(self, whole: TrainingData, labelled: np.ndarray, folds: Sequence[Any]) -> None:
        """`whole` has every labelled text and then the pool. The folds have labelled ones alone."""
        self._whole, self.labelled, self._folds = whole, labelled, folds
        self._pool, self._multi_label = slice(len(labelled), None), whole.labels.multi_label
        self.bags = whole.examples.select(np.r_[labelled, whole.true : len(whole.weights)]).bags
        self._views: list[tuple[np.ndarray, float]] = []
        self._blended = [self._logits(fold) for fold in folds]

    def _logits(self, data: TrainingData) -> np.ndarray:
        network = with_subwords_folded(fit(data), *data.examples[1:3])
        return self._centred(network.logits(self.bags, len(data.labels.classes)))

    def _centred(self, logits: np.ndarray) -> np.ndarray:
        return logits if self._multi_label else logits - logits.mean(axis=1, keepdims=True)

    def _known(self, data: TrainingData) -> tuple[np.ndarray, Labels]:
        """The nodes whose labels this data may use, and those labels."""
        nodes = np.flatnonzero(np.isin(self.labelled, data.train))
        return nodes, data.labels.of_texts(self.labelled[nodes])

    def _view_logits(self, vectors: np.ndarray, data: TrainingData) -> np.ndarray:
        nodes, labels = self._known(data)
        centre, directions = discriminant(vectors[nodes], labels)
        has_vector = vectors.any(axis=1, keepdims=True)
        return self._centred(unit_rows(vectors - centre) @ directions * has_vector)

    def _out_of_fold(self, values: Sequence[np.ndarray]) -> Sample:
        """From each fold's rows for the nodes, those of the texts that it validates on."""
        parts = []
        for own, fold in zip(values, self._folds, strict=True):
            _, labels, weights, chosen, _ = fold.valid
            rows = own[self.labelled.searchsorted(chosen)]
            parts.append(Sample(rows, labels.matrix(0, *rows.shape), weights))
        return Sample.joined(parts)

    def weight_for(self, vectors: np.ndarray, most: float) -> float:
        """What a view would add to the others. It needs rows for the labelled nodes alone."""
        added = self._out_of_fold([self._view_logits(vectors, fold) for fold in self._folds]).logits
        sample = self._out_of_fold(self._blended)
        ratio = calibration.best_blend(sample, added, self._multi_label) * spread(added)
        ratio = min(ratio / (spread(sample.logits) or 1), most)
        # The pool's logits may vary far more than those of the validation texts.
        own = max(spread(self._blended[0][self._pool]), spread(sample.logits))
        return ratio and ratio * (own or 1) / spread(added)

    def add_view(self, vectors: np.ndarray, weight: float) -> None:
        self._views.append((vectors, weight))
        for logits, fold in zip(self._blended, self._folds, strict=True):
            logits += float32(weight) * self._view_logits(vectors, fold)

    def _calibrate(self) -> list[np.ndarray]:
        """Returns each fold's probabilities for the nodes."""
        sample = self._out_of_fold(self._blended)
        self._calibration = calibration.calibrate(sample, self._multi_label)
        return [self._calibrated(logits) for logits in self._blended]

    def confidence(self) -> float:
        """The mean of the folds' highest probability for each text of the pool."""
        return float(np.mean([values[self._pool].max(axis=1) for values in self._calibrate()]))

    def tune(self, picked: bool) -> None:
        """Calibrate the blend, estimate the label shift, and choose whether to propagate."""
        blended, multi_label, self._alpha = self._calibrate(), self._multi_label, 0.0
        pool = np.mean([values[self._pool].mean(axis=0) for values in blended], axis=0)
        self.shift = label_shift(self._out_of_fold(blended), pool, picked)
        self._graph: Any = self._views and neighbour_graph(self._views, self._whole.run.threads)

        def loss(alpha: float) -> float:
            pairs = zip(self._blended, self._folds, strict=True)
            sample = self._out_of_fold([self._probabilities(*pair, alpha) for pair in pairs])
            odds = (sample.logits + 1e-6) / (1 + 1e-6 - sample.logits if multi_label else 1)
            sample = sample._replace(logits=np.log(odds, dtype=float32))
            return calibration.calibrated_loss(sample, multi_label)

        if self._views and loss(_ALPHA / 2) < loss(0) - _LEAST_GAIN:
            self._alpha = _ALPHA

    def _calibrated(self, logits: np.ndarray, sharpening: float = 1) -> np.ndarray:
        values = logits * float32(sharpening)
        calibration.to_probabilities(self._calibration, self._multi_label, values)
        return values

    def _probabilities(self, logits: np.ndarray, data: TrainingData, alpha: float) -> np.ndarray:
        values = self._calibrated(logits, _SHARPENING if alpha and not self._multi_label else 1)
        nodes, labels = self._known(data)
        values[nodes] = labels.matrix(0, len(nodes), values.shape[1])
        return propagated(values, self._graph, alpha)

    def extended(self, data: TrainingData, spared: int = 0) -> TrainingData:
        """The labelled data, and the pool's texts that its training texts give confident labels.

        The first `spared` texts of the pool get none.
        """
        pool, known, own = self._pool, data.labels.of_texts(data.train), self._logits(data)
        views = sum(float32(weight) * self._view_logits(one, data) for one, weight in self._views)
        first = logits = own + views
        # After the first round, the classifier counts at least as much as the views.
        strength = max(spread(own[pool]), spread((first - own)[pool]))
        for share in _SHARES[1:] if self._alpha else _SHARES:
            probabilities = self._probabilities(logits, data, self._alpha)[pool][spared:]
            chosen, labels = most_confident(probabilities, known, self.shift, share)
            extended = self._joined(data, spared + chosen, labels)
            if share < _SHARES[-1]:
                own = self._logits(extended)
                logits = own * float32(strength / (spread(own[pool]) or 1)) + views
                # On the scale that the calibration was fitted to.
                logits *= float32(spread(first[pool]) / (spread(logits[pool]) or 1))
                logits += first[pool].mean() - logits[pool].mean()
        return extended

    def _joined(self, data: TrainingData, chosen: np.ndarray, labels: Labels) -> TrainingData:
        """The weights undo the pool's shift, so that its commonest label does not take over."""
        rows = data.true + np.arange(len(chosen))
        return self._whole._replace(
            settings=data.settings,
            examples=self._whole.examples.select(np.r_[: data.true, data.true + chosen]),
            labels=data.labels.followed_by(labels),
            weights=np.r_[data.weights, 1 / labels.means(self.shift).astype(float32)],
            train=np.r_[data.train, rows],
            held_out=data.held_out,
            valid=data.valid,
        )
