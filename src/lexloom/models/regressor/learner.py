"""Trains a regressor on standardised scores, and calibrates it on held-out texts."""

import logging
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError
from lexloom.models.bag.data import (
    extract_features,
    read_texts,
    read_validation,
    without_empty_texts,
)
from lexloom.models.bag.defaults import BEYOND_CHANCE, TextShape
from lexloom.models.bag.losses import Huber
from lexloom.models.bag.network import BagNetwork, Layers
from lexloom.models.bag.optimizer import Optimizer
from lexloom.models.bag.steps import Targets
from lexloom.models.bag.tables import FullTable
from lexloom.models.bag.weighting import document_frequencies
from lexloom.models.labelling.labels import sample_weights
from lexloom.models.regressor import defaults
from lexloom.models.regressor.scores import RegressorScores, find_outliers, read_scores, usual_range
from lexloom.nn.pooling import WEIGHTED
from lexloom.runtime.spill import Offsets, Spill, blocks
from lexloom.runtime.threads import run_tasks
from lexloom.text.corpus import Corpus
from lexloom.text.features import Bags
from lexloom.training.holdout import hold_out
from lexloom.training.run import Run

_log = logging.getLogger("lexloom")
_QUANTILES = 8  # Features are counted in this many groups of like scores.
_PRIOR = 10.0  # A ridge penalty on the calibration, which few held-out texts cannot outweigh.


class Scale(NamedTuple):
    """A score is `gain * logit + shift`, within the training scores' range."""

    gain: float
    shift: float
    lowest: float
    highest: float
    mean: float  # The score of a text with an empty bag.

    @property
    def range(self) -> tuple[float, float]:
        return self.lowest, self.highest

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return np.clip(self.gain * logits.astype(float) + self.shift, *self.range)


class _Sample(NamedTuple):
    bags: Bags
    scores: np.ndarray
    weights: np.ndarray


class Learner:
    """One network learns from every text. A second lacks the held-out ones, to calibrate on."""

    accuracy, finishing_share = False, 0.0

    def __init__(self, run: Run[Any], texts: Any, scores: Any, valid: Any, sample_weight: Any):
        corpus, self.summary = read_texts(run, texts)
        self._run, self._shape = run, (shape := TextShape.of(corpus))
        self._scores, weights, self._scale = _read(corpus, scores, sample_weight)
        self.settings = settings, self._descent = defaults.settle(run, shape)
        self.features, self.examples = extract_features(run, corpus, shape, settings, 1, 1)
        self._valid = None if valid is None else self._read_valid(corpus, valid)
        spill, fraction, unused = run.spill, settings.valid_fraction, np.flatnonzero(weights == 0)
        held, copies = hold_out(corpus, weights > 0, fraction, run.options.seed, unused)
        self._held_out = _Sample(self.examples.gather(held), self._scores[held], weights[held])
        self._targets = _targets(self._scores, weights, self._scale, spill)
        train = spill.flatnonzero(weights)
        self._order = spill.map(lambda own: own.repeat(_steps(weights[own])), train, dtype=int)
        self.examples_per_epoch = len(self._order)
        self.steps_per_epoch = -(-len(self._order) // self._descent.batch_size)
        self.schedule = run.schedule(self._descent, warmup=0, keep_best=self._valid is not None)

        splits = [(train, copies[:0])]
        if len(held):
            splits.append((spill.without(train, copies), copies))
        self.networks, self._optimizers, self.counts = zip(
            *run_tasks(self._start, splits, run.threads), strict=True
        )
        numbered, self.tally = list(enumerate(self._optimizers)), self._optimizers[0].tally
        self.weights = {f"{at}/{key}": a for at, one in numbered for key, a in one.weights.items()}
        self.state = {f"{at}/{key}": a for at, one in numbered for key, a in one.state.items()}

    def _read_valid(self, corpus: Corpus, valid: Any) -> _Sample | None:
        examples, chosen = read_validation(self._run, corpus, self.features, valid)
        scores = read_scores(valid[1], len(examples.sizes))
        wild = find_outliers(scores, valid[1], *self._scale.range, "left out of validation")
        if not len(chosen := chosen[~wild[chosen]]):
            return None
        return _Sample(examples.gather(chosen), scores[chosen], np.ones(len(chosen)))

    def _start(
        self, split: tuple[np.ndarray, np.ndarray]
    ) -> tuple[BagNetwork, Optimizer, tuple[np.ndarray, ...]]:
        """For some texts and without others. Last come each feature's texts and mean target."""
        (chosen, lacking), size, targets = split, len(self.features), self._targets.values
        texts, sums = np.zeros((2, size), float32)
        for part in self.examples.buffers(chosen):
            ranked = part[np.argsort(targets[part], kind="stable")]
            groups = np.array_split(ranked, min(_QUANTILES, len(ranked)))
            counts = document_frequencies(self.examples, groups, size, self._run.threads)
            texts += counts.sum(axis=0)
            sums += np.array([targets[group].mean() for group in groups]) @ counts
        # Rarer ones would have no row without the held-out texts, to which they must look unknown.
        texts[texts < self.settings[0].min_count] = 0
        effects = abs(sums) / (texts + defaults.SMOOTHING)
        weighting, boosts = defaults.weighting(self._shape), 1 + defaults.BOOST * effects
        squares = weighting.squared_weights(self.features, texts, len(chosen), boosts)
        layers = Layers(FullTable(np.zeros((size, 1), float32)))
        network = BagNetwork(layers, np.zeros(1, float32), *squares, WEIGHTED)
        # Both networks take the same steps, in which the texts that one lacks weigh nothing.
        runs = np.split(self._targets.weights, np.c_[lacking, lacking + 1].ravel())
        runs[1::2] = np.zeros((len(lacking), 1), float32)
        goal = self._targets._replace(weights=self._run.spill.join(runs, float32))
        loss = Huber(float32(defaults.HUBER_DELTA), targets.min(), targets.max())
        optimizer = Optimizer(network, loss, self.examples, goal, self._descent, self._run)
        optimizer.use_weights(network, frozen=np.flatnonzero(texts == 0))
        return network, optimizer, (texts, effects)

    def identity(self) -> dict[str, Any]:
        """What a resumed run must have in common with the one that it goes on from."""
        words, bags = self.features.vocabulary.spellings.keys, self.examples.bags
        training = [words, *bags[:2], self._scores, self._targets.weights, self._order]
        valid = self._valid
        validation = [valid.bags.rows[: valid.bags.offsets[-1]], valid.scores] if valid else []
        return {"training data": training, "validation data": validation}

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        threads, optimizers = self._run.threads, self._optimizers
        arguments = self._order, first_step, rates, max(threads // len(optimizers), 1)
        run_tasks(lambda optimizer: optimizer.take_steps(*arguments), optimizers, threads)

    def calibrated(self) -> Scale:
        """Regress the held-out scores on their logits. The clipping makes it take several steps."""
        (bags, truth, weights), scale = self._held_out, self._scale
        logits = self.networks[-1].logits(bags, 1)[:, 0]
        inputs, start = np.array([logits, np.ones(len(logits))]), np.array(scale[:2])
        hessian = (inputs * weights) @ inputs.T + _PRIOR * np.eye(2)
        for _ in range(20):
            errors = weights * (scale.scores(logits) - truth)
            step = np.linalg.solve(hessian, inputs @ errors + _PRIOR * (scale[:2] - start))
            scale = scale._replace(gain=max(scale.gain - step[0], 0), shift=scale.shift - step[1])
        return Scale(*map(float, scale))

    def _validated(self) -> RegressorScores | None:
        bags, truth, _ = self._valid or self._held_out
        logits = self.networks[0 if self._valid else -1].logits(bags, 1)[:, 0]
        return RegressorScores.of(self.calibrated().scores(logits), truth) if len(truth) else None

    def validate(self) -> tuple[float, None] | None:
        """The mean squared error over the scores' variance, which is 1 - R²."""
        scores, truth = self._validated(), (self._valid or self._held_out).scores
        if scores is None:
            return None
        return float(scores.rmse / (truth.std() if np.ptp(truth) else self._scale.gain)) ** 2, None

    def finish(self, epochs: int) -> None:
        if scores := self._validated():
            pearson = scores.pearson or 0
            found = f"On {scores.examples:,} validation texts, Pearson's r is {pearson:.3f}"
            if pearson * scores.examples**0.5 > BEYOND_CHANCE:
                _log.info(f"{found} and the RMSE is {scores.rmse:.3g}.")
            else:
                _log.warning(f"{found}, which chance may give. Check the columns, or add examples.")


def _read(corpus: Corpus, given: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, Scale]:
    """The scores, weights that average 1 where they count, and the scale that standardises."""
    spill = corpus.spill
    scores = read_scores(given, len(corpus.offsets) - 1, spill)
    weights = without_empty_texts(corpus, sample_weights(sample_weight, len(scores)))
    low, high = usual_range(spill.map(np.extract, weights, scores, dtype=float))
    used = spill.map(lambda by, own: np.where(by, own, low), weights, scores, dtype=float)
    wild = find_outliers(used, given, low, high, "left out of training")
    weights = spill.map(np.multiply, weights, ~wild, dtype=float)
    counted, total = weights > 0, weights.sum()
    lowest = scores.min(where=counted, initial=low)
    highest = scores.max(where=counted, initial=high)
    scores = spill.map(lambda own: own.clip(lowest, highest), scores, dtype=float)
    mean = np.einsum("i,i", scores, weights) / total
    squares = spill.map(lambda own: (own - mean) ** 2, scores, dtype=float)
    spread = (np.einsum("i,i", squares, weights) / total) ** 0.5
    if lowest == highest or not spread:
        raise LexloomError(f"Every text has the score {mean:g}, so there is nothing to learn.")
    usual = total / np.count_nonzero(counted)
    weights = spill.map(lambda own: own / usual, weights, dtype=float)
    return scores, weights, Scale(spread, mean, lowest, highest, mean)


def _steps(weights: np.ndarray) -> np.ndarray:
    """A heavy text takes several steps an epoch, as one large step would overshoot."""
    return np.maximum(weights.round(), 1).astype(int)


def _targets(scores: np.ndarray, weights: np.ndarray, scale: Scale, spill: Spill) -> Targets:
    values = spill.map(lambda own: (own - scale.mean) / scale.gain, scores, dtype=float32)
    of_steps = spill.map(lambda own: own / _steps(own), weights, dtype=float32)
    offsets = Offsets(spill)
    for block in blocks(values):
        offsets.add(np.ones(len(block), int))
    return Targets(values, offsets.array(), of_steps, len(values))
