"""Self-training: guess labels, learn from the surest guesses, and guess again.

A guess blends the classifier's logits with a discriminant of each view of the texts, and is then
smoothed over the texts' neighbours. How much each counts is chosen on the folds' true labels.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.calibration import (
    Calibration,
    Sample,
    best_blend,
    calibrate,
    calibrated_loss,
    spread,
    to_probabilities,
)
from lexloom.models.classifier.fitted import with_subwords_folded
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.discriminant import discriminant
from lexloom.models.classifier.learning.trainer import trained
from lexloom.models.classifier.learning.validation import picked_bags
from lexloom.models.classifier.network import all_logits
from lexloom.models.classifier.unlabelled.choice import surest
from lexloom.models.classifier.unlabelled.views import neighbour_graph, smoothed
from lexloom.models.labelling.labels import Labels
from lexloom.models.text_vectors import unit_rows
from lexloom.training.run import Run

# The unlabelled texts that each round learns from. Smoothing does the work of the first round.
_SHARES, _SMOOTHED_SHARES = (0.5, 0.75, 0.95), (0.75, 0.95)
_REACH = 0.7
_SHARPENING = 2.0  # Of the logits before smoothing, so that sure texts outvote unsure ones.
_BY_CHANCE = 3.0  # The summed loss that smoothing must gain. Where it does not help, it harms.


class Nodes(NamedTuple):
    """The texts that guesses are made for: some labelled ones, and then all the unlabelled."""

    whole: TrainingData  # Every labelled text, and then the unlabelled ones.
    labelled: np.ndarray  # In rising order.
    first_unlabelled: int

    @property
    def rows(self) -> np.ndarray:
        return np.r_[self.labelled, self.first_unlabelled : len(self.whole.sizes)]


class Guesser:
    def __init__(self, nodes: Nodes, folds: Sequence[TrainingData], first: Run, later: Run) -> None:
        """`first` has the settings for true labels alone, and `later` those for guesses too."""
        self._nodes, self._folds, self._first, self._later = nodes, folds, first, later
        self._bags, self._listed = (
            picked_bags(nodes.whole.bags, nodes.rows),
            nodes.whole.labels.multi_label,
        )
        self.views: list[tuple[np.ndarray, float]] = []
        self._graph, self._reach, self._calibration = None, 0.0, Calibration(1.0)
        self._own = [self._logits(fold, first) for fold in folds]
        self._blended = list(self._own)

    def _logits(self, data: TrainingData, run: Run) -> np.ndarray:
        network = with_subwords_folded(trained(data, run).network, *data.subwords)
        logits = np.empty((len(self._bags.missing), len(data.labels.classes)), float32)
        all_logits(network, self._bags, network.room_for_pooled(), logits)
        return logits if self._listed else logits - logits.mean(axis=1, keepdims=True)

    def _known(self, data: TrainingData) -> np.ndarray:
        """The nodes whose labels this data may use."""
        return np.flatnonzero(np.isin(self._nodes.labelled, data.train))

    def _view_logits(self, vectors: np.ndarray, data: TrainingData) -> np.ndarray:
        known = self._known(data)
        labels = data.labels.of_texts(self._nodes.labelled[known])
        centre, directions = discriminant(vectors[known], labels)
        logits = unit_rows(vectors - centre) @ directions * vectors.any(axis=1, keepdims=True)
        return logits if self._listed else logits - logits.mean(axis=1, keepdims=True)

    def _out_of_fold(self, values: Sequence[np.ndarray]) -> Sample:
        """From each fold's rows for the nodes, those of the texts that it validates on."""
        parts = []
        for own, fold in zip(values, self._folds, strict=True):
            assert fold.valid
            chosen, truth = fold.valid.chosen, fold.valid.labels
            rows = own[self._nodes.labelled.searchsorted(chosen)]
            parts.append((rows, truth.matrix(0, len(rows), rows.shape[1]), fold.valid.weights))
        return Sample(*map(np.concatenate, zip(*parts, strict=True)))

    def weight_for(self, vectors: np.ndarray, most: float) -> float:
        """What a view would add to the others. It needs rows for the labelled nodes alone."""
        added = self._out_of_fold([self._view_logits(vectors, fold) for fold in self._folds])
        sample = self._out_of_fold(self._blended)
        ratio = best_blend(sample, added.logits, self._listed) * spread(added.logits)
        ratio = min(ratio / (spread(sample.logits) or 1), most)
        # The logits of the texts to be guessed may vary far more than those of the judges.
        own = spread(self._blended[0][len(self._nodes.labelled) :])
        return ratio and ratio * (max(own, spread(sample.logits)) or 1) / spread(added.logits)

    def add_view(self, vectors: np.ndarray, weight: float) -> None:
        self.views.append((vectors, weight))
        self._blended = [
            own + self._from_views(fold) for own, fold in zip(self._own, self._folds, strict=True)
        ]

    def trust(self, vectors: np.ndarray, weight: float, data: TrainingData) -> None:
        """Add a view with no folds to judge it on. `weight` is beside the classifier's logits."""
        own, added = self._logits(data, self._first), self._view_logits(vectors, data)
        self.views.append((vectors, weight * (spread(own) or 1) / (spread(added) or 1)))
        self._calibration = Calibration(1 / (spread(own + self._from_views(data)) or 1))

    def _from_views(self, data: TrainingData) -> Any:
        return sum(float32(weight) * self._view_logits(one, data) for one, weight in self.views)

    def settle(self, threads: int) -> None:
        """Calibrate the blend, and choose how far it is smoothed."""
        sample = self._out_of_fold(self._blended)
        self._calibration = calibrate(sample, self._listed, 1 / (spread(sample.logits) or 1))
        if not self.views:
            return
        total = sum(weight for _, weight in self.views) or 1
        parts = [vectors * float32(0.1 + weight / total) ** 0.5 for vectors, weight in self.views]
        self._graph = neighbour_graph(np.hstack(parts), threads)

        def loss(reach: float) -> float:
            pairs = zip(self._blended, self._folds, strict=True)
            sample = self._out_of_fold([self._probabilities(*pair, reach) for pair in pairs])
            odds = (sample.logits + 1e-6) / (1 + 1e-6 - sample.logits if self._listed else 1)
            return calibrated_loss(
                sample._replace(logits=np.log(odds, dtype=float32)), self._listed
            )

        self._reach = _REACH if loss(_REACH / 2) < loss(0) - _BY_CHANCE else 0.0

    def _probabilities(self, logits: np.ndarray, data: TrainingData, reach: float) -> np.ndarray:
        values, known = (
            logits * float32(_SHARPENING if reach and not self._listed else 1),
            self._known(data),
        )
        to_probabilities(self._calibration, self._listed, values)
        labels = data.labels.of_texts(self._nodes.labelled[known])
        values[known] = labels.matrix(0, len(known), values.shape[1])
        return smoothed(values, self._graph, reach)

    def with_guesses(self, data: TrainingData) -> TrainingData:
        """The labelled data, and the unlabelled texts that its training texts give sure labels."""
        heap, views = slice(len(self._nodes.labelled), None), self._from_views(data)
        known, own = data.labels.of_texts(data.train), self._logits(data, self._first)
        first = logits = own + views
        # Once it has learned from guesses, the classifier counts at least as much as the views.
        strength = max(spread(own[heap]), spread((first - own)[heap]))
        for share in _SMOOTHED_SHARES if self._reach else _SHARES:
            probabilities = self._probabilities(logits, data, self._reach)[heap]
            chosen, labels = surest(probabilities, known, share)
            guessed = self._joined(data, self._nodes.first_unlabelled + chosen, labels)
            if share < _SHARES[-1]:
                own = self._logits(guessed, self._later)
                logits = own * float32(strength / (spread(own[heap]) or 1)) + views
                # On the scale that the calibration was fitted to.
                logits *= float32(spread(first[heap]) / (spread(logits[heap]) or 1))
                logits += first[heap].mean() - logits[heap].mean()
        return guessed

    def _joined(self, data: TrainingData, rows: np.ndarray, labels: Labels) -> TrainingData:
        count, whole = self._nodes.first_unlabelled, self._nodes.whole
        weights = np.r_[data.examples.weights, np.ones(len(rows), float32)]
        joined = whole.of_texts(np.r_[:count, rows], data.labels.followed_by(labels), weights)
        train = np.r_[data.train, count + np.arange(len(rows))]
        return joined._replace(train=train, held_out=data.held_out, valid=data.valid)
