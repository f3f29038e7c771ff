"""Trains a regressor on standardised scores, and calibrates it by cross-validation."""

import logging
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError
from lexloom.models.bag.data import extract_features, read_texts, read_validation
from lexloom.models.bag.defaults import TextShape
from lexloom.models.bag.losses import Huber
from lexloom.models.bag.network import BagNetwork, Layers
from lexloom.models.bag.optimizer import Optimizer
from lexloom.models.bag.steps import Targets
from lexloom.models.bag.tables import FullTable
from lexloom.models.bag.weighting import document_frequencies
from lexloom.models.labelling.labels import sample_weights
from lexloom.models.regressor import defaults
from lexloom.models.regressor.scores import RegressorScores, find_outliers, read_scores
from lexloom.nn.pooling import WEIGHTED
from lexloom.runtime.threads import run_tasks
from lexloom.training.holdout import deal_folds
from lexloom.training.run import Run

_log = logging.getLogger("lexloom")
_QUANTILES = 8  # Features are counted in this many groups of like scores.
_PRIOR = 10.0  # Texts' worth of belief that the network needs no calibration.
_STANDARD_ERRORS = 2.33  # Chance gives a correlation this far above zero once in 100 times.


class Scale(NamedTuple):
    """A score is `gain * logit + shift`, within the training scores' range."""

    gain: float
    shift: float
    lowest: float
    highest: float
    mean: float  # The score of a text with an empty bag.

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return np.clip(self.gain * logits.astype(float) + self.shift, self.lowest, self.highest)


class Learner:
    """One network learns from every text. Beside it, each fold has one that lacks the fold."""

    accuracy, finishing_share = False, 0.0

    def __init__(self, run: Run[Any], texts: Any, scores: Any, valid: Any, sample_weight: Any):
        corpus, self.summary = read_texts(run, texts)
        self._run, self._shape = run, (shape := TextShape.of(corpus))
        self._scores = scores = read_scores(scores, shape.texts)
        weights = sample_weights(sample_weight, shape.texts) * (np.diff(corpus.offsets) > 0)
        if not len(train := np.flatnonzero(weights)):
            raise LexloomError("Every text is empty or has the weight 0: nothing is left to learn.")
        weights[train[find_outliers(scores[train], "left out of training")]] = 0
        train, self._weights = np.flatnonzero(weights), weights / weights[weights > 0].mean()
        mean = float(np.average(scores, weights=weights))
        spread = float(np.average((scores - mean) ** 2, weights=weights)) ** 0.5
        self._scale = Scale(spread, mean, scores[train].min(), scores[train].max(), mean)
        if not spread or self._scale.lowest == self._scale.highest:
            raise LexloomError(f"Every text has the score {mean:g}, so there is nothing to learn.")
        self._targets = ((scores.clip(*self._scale[2:4]) - mean) / spread).astype(float32)

        fraction = round(min(0.2, defaults.VALIDATED / len(train)), 8)
        settings, descent = self.settings = (
            run.settle(shape.settings(fraction)),
            defaults.for_training(run, shape),
        )
        self.features, self.examples = extract_features(run, corpus, shape, settings, 1, 1)
        folds = []
        if fraction := settings.valid_fraction:
            count = max(round(1 / max(fraction, 1 / len(train))), 2)
            fold_of, distinct = deal_folds(corpus, train, scores, count, run.options.seed)
            wanted = min(count, max(round(defaults.VALIDATED * count / len(train)), 1), 10)
            folds = [fold_of == fold for fold in range(wanted) if fold_of.any()]
        self._held_out = [train[fold & distinct] for fold in folds]
        self._bags = list(map(self.examples.gather, self._held_out))
        self._valid = None
        if valid is not None:
            examples, chosen = read_validation(run, corpus, self.features, valid)
            truth = read_scores(valid[1], len(examples.sizes))
            chosen = chosen[~find_outliers(truth, "left out of validation")[chosen]]
            self._valid = (examples.gather(chosen), truth[chosen]) if len(chosen) else None

        # A heavy text takes several steps an epoch, as one large step would overshoot.
        self._repeats = np.maximum(self._weights.round(), self._weights > 0).astype(int)
        self._order = np.repeat(np.arange(shape.texts), self._repeats)
        self._descent = descent._replace(batch_size=min(descent.batch_size, len(self._order)))
        self.examples_per_epoch = len(self._order)
        self.steps_per_epoch = -(-len(self._order) // self._descent.batch_size)
        self.schedule = run.schedule(descent, warmup=0, keep_best=self._valid is not None)
        parts = run_tasks(self._start, [train, *(train[~fold] for fold in folds)], run.threads)
        self.networks, self._optimizers, (self.texts, *_), (self.effects, *_) = zip(
            *parts, strict=True
        )
        numbered, self.tally = list(enumerate(self._optimizers)), self._optimizers[0].tally
        self.weights = {f"{at}/{key}": a for at, one in numbered for key, a in one.weights.items()}
        self.state = {f"{at}/{key}": a for at, one in numbered for key, a in one.state.items()}

    def _start(self, chosen: np.ndarray) -> tuple[BagNetwork, Optimizer, np.ndarray, np.ndarray]:
        """For these texts. Last come each feature's texts, and the size of their mean target."""
        targets, size = self._targets, len(self.features)
        ranked = chosen[np.argsort(targets[chosen], kind="stable")]
        groups = np.array_split(ranked, min(_QUANTILES, len(ranked)))
        counts = document_frequencies(self.examples, groups, size, 1)
        texts, means = counts.sum(axis=0), np.array([targets[group].mean() for group in groups])
        effects = abs((means - targets[chosen].mean()) @ counts) / (texts + defaults.SMOOTHING)
        weighting, boosts = defaults.weighting(self._shape), 1 + defaults.BOOST * effects
        squares = weighting.squared_weights(self.features, texts, len(chosen), boosts)
        layers = Layers(FullTable(np.zeros((size, 1), float32)))
        network = BagNetwork(layers, np.zeros(1, float32), *squares, WEIGHTED)
        weights = np.zeros(len(targets), float32)
        weights[chosen] = self._weights[chosen] / self._repeats[chosen]
        loss = Huber(float32(defaults.HUBER_DELTA), targets.min(), targets.max())
        goal = Targets(targets, np.arange(len(targets) + 1), weights, len(targets))
        seed = self._run.options.seed
        optimizer = Optimizer(network, loss, self.examples, goal, self._descent, seed)
        optimizer.use_weights(network, frozen=chosen[:0])
        return network, optimizer, texts, effects

    def identity(self) -> dict[str, Any]:
        """What a resumed run must have in common with the one that it goes on from."""
        words, bags = self.features.vocabulary.spellings.keys, self.examples.bags
        identity = {"training data": [words, *bags[:2], self._scores, self._weights]}
        if self._valid:
            (rows, offsets, *_), truth = self._valid
        return identity | {"validation data": [rows[: offsets[-1]], truth] if self._valid else []}

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        threads, optimizers = self._run.threads, self._optimizers
        arguments = self._order, first_step, rates, max(threads // len(optimizers), 1)
        run_tasks(lambda optimizer: optimizer.take_steps(*arguments), optimizers, threads)

    def _out_of_fold(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The held-out texts' logits, scores and weights."""
        logits = (
            one.logits(bags, 1)[:, 0]
            for one, bags in zip(self.networks[1:], self._bags, strict=True)
        )
        chosen = np.concatenate([self._order[:0], *self._held_out])
        return np.concatenate([[], *logits]), self._scores[chosen], self._weights[chosen]

    def calibrated(self) -> Scale:
        """Regress the held-out scores on their logits. The clipping makes it take several steps."""
        (logits, truth, weights), scale = self._out_of_fold(), self._scale
        inputs, start = np.array([logits, np.ones(len(logits))]), np.array(scale[:2])
        hessian = (inputs * weights) @ inputs.T + _PRIOR * np.eye(2)
        for _ in range(20):
            errors = weights * (scale.scores(logits) - truth)
            step = np.linalg.solve(hessian, inputs @ errors + _PRIOR * (scale[:2] - start))
            scale = scale._replace(gain=max(scale.gain - step[0], 0), shift=scale.shift - step[1])
        return Scale(*map(float, scale))

    def _validated(self) -> tuple[np.ndarray, np.ndarray]:
        """Predictions and the truth, for the given validation texts or else the held-out ones."""
        if self._valid:
            logits, truth = self.networks[0].logits(self._valid[0], 1)[:, 0], self._valid[1]
        else:
            logits, truth, _ = self._out_of_fold()
        return self.calibrated().scores(logits), truth

    def validate(self) -> tuple[float, None] | None:
        """The mean squared error over the training scores' variance."""
        errors = np.subtract(*self._validated()) / self._scale.gain
        return (float(np.mean(errors**2)), None) if len(errors) else None

    def finish(self, epochs: int) -> None:
        if not len((validated := self._validated())[0]):
            return
        scores = RegressorScores.of(*validated)
        found = f"On {scores.examples:,} validation texts, Pearson's r is {scores.pearson or 0:.3f}"
        if (scores.pearson or 0) * scores.examples**0.5 > _STANDARD_ERRORS:
            _log.info(f"{found} and the RMSE is {scores.rmse:.3g}.")
        else:
            _log.warning(f"{found}, which chance may give. Check the columns, or add examples.")
