"""Trains a classifier on one split of its data: for the training loop, or all by itself."""

from functools import cached_property

import numpy as np
from numpy import float32

from lexloom.models.bag.losses import CrossEntropy
from lexloom.models.bag.network import BagNetwork
from lexloom.models.bag.optimizer import Optimizer
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning import validation
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.diagnosis import warn_of_weaknesses
from lexloom.models.classifier.learning.layers import initial_network
from lexloom.models.classifier.learning.transfer import Transfer
from lexloom.models.classifier.learning.weighting import FeatureCounts
from lexloom.models.labelling.thresholds import threshold_to_save
from lexloom.models.pretrained import Matched
from lexloom.nn.pooling import WEIGHTED
from lexloom.runtime.threads import run_tasks


class Trainer:
    """Each of the data's folds has a trainer too, which keeps step with this one to validate it."""

    def __init__(self, data: TrainingData, pretrained: Matched | None = None, threads: int = 1):
        self.data, self.pretrained, self._threads, run = data, pretrained, threads, data.run
        self.settings = data.layout, data.settings, data.descent
        # Vectors that were learned from labels may know those of the validation texts.
        self._leaky = bool(pretrained and pretrained.supervised)
        # A few hundred held-out texts can calibrate, but cannot tell one good epoch from another.
        keep_best = not (len(data.held_out) or data.folds or self._leaky)
        self.schedule = run.schedule(data.descent, warmup=0, keep_best=keep_best)
        self._batch_size = min(data.descent.batch_size, len(data.train))
        self.examples_per_epoch = len(data.train)
        self.steps_per_epoch = -(-len(data.train) // self._batch_size)
        self.finishing_share = 2 * len(data.held_out) / len(data.train)

        counts, auto = FeatureCounts.of(data, data.train, threads), data.descent.optimizer == "auto"
        self.network = initial_network(counts, pretrained)
        margin, gain = float32(defaults.MARGIN * auto), float32(defaults.gain(data.descent))
        loss = CrossEntropy(data.shape.sigmoids, margin, gain, np.empty_like(self.network.bias))
        descent = data.descent._replace(batch_size=self._batch_size)
        self._optimizer = optimizer = Optimizer(
            self.network, loss, data.examples, data.targets(), descent, run
        )
        self.weights, self.state, self.tally = optimizer.weights, optimizer.state, optimizer.tally
        self._frozen = np.flatnonzero(pretrained.found if pretrained and run.options.freeze else 0)
        self._weigh_features(counts)
        self._folds = [Trainer(fold, pretrained) for fold in data.folds]
        self._step = 0
        self._scores: validation.ValidationScores | None = None

    @cached_property
    def transfer(self) -> Transfer | None:
        """Before an output layer, pretrained vectors are the table's first values instead."""
        if not self.pretrained or self.data.layout.output_layer:
            return None
        return Transfer(self.pretrained, self.counts.idf())

    @cached_property
    def _without_vectors(self) -> list["Trainer"]:
        return list(map(Trainer, self.data.folds or [self.data])) if self._leaky else []

    def _weigh_features(self, counts: FeatureCounts) -> None:
        self.counts = counts
        if self.network.pooling == WEIGHTED:
            squares, missing = counts.squared_weights()
            self.network = self.network._replace(
                squared_weights=squares, missing_squared_weight=missing
            )
        self._optimizer.use_weights(self.network, self._frozen)

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        self._optimizer.take_steps(self.data.train, first_step, rates, self._threads)
        self._step, self._scores = first_step + len(rates), None

    def run_until(self, epoch: int) -> None:
        """Follow the schedule to the end of that epoch, outside the training loop."""
        per_epoch = self.steps_per_epoch
        for first in range(self._step, epoch * per_epoch, per_epoch):
            shares = (first + np.arange(per_epoch) + 0.5) / (self.schedule.epochs * per_epoch)
            self.take_steps(first, self.schedule.rates(shares))

    def scores(self) -> validation.ValidationScores | None:
        """On whatever the data is validated on, with the weights as they are."""
        if self._scores is None and (self._folds or self.data.valid):
            # The folds depend on the epoch alone, so a checkpoint need not hold them.
            epoch = -(-self._step // self.steps_per_epoch)
            others = self._folds + self._without_vectors
            run_tasks(lambda other: other.run_until(epoch), others, self._threads)
            splits = [(one.data, one.network) for one in self._folds or [self]]
            splits = self.transfer.weigh(splits) if self.transfer else splits
            plain = [(one.data, one.network) for one in self._without_vectors]
            self._scores = validation.score(plain, splits) if plain else validation.score(splits)
        return self._scores

    def validate(self) -> tuple[float, float] | None:
        scores = self.scores()
        return scores and (scores.loss, scores.accuracy)

    def finish(self, epochs: int) -> None:
        """Calibrate on the held-out texts while they are still new, and then learn from them."""
        if self.schedule.keep_best:
            self._scores = None  # They are of the last epoch, and the weights may be earlier.
        if scores := self.scores():
            warn_of_weaknesses(scores, self.data.labels)
        if (precision := self.data.run.options.precision) is not None:
            threshold_to_save(scores.answers if scores else [], precision, announce=True)
        elif len(self.data.held_out):  # Learning more would void a threshold's promise.
            self._learn_held_out(epochs)

    def _learn_held_out(self, epochs: int) -> None:
        """Give those texts as many passes as the others had, mixed with some of the others."""
        held_out, train = self.data.held_out, self.data.train
        self._weigh_features(self.counts.plus(held_out))
        random = np.random.default_rng(self.data.run.options.seed)
        others = min(len(held_out), len(train))
        steps = -(-(len(held_out) + others) // self._batch_size)
        rates = self.schedule.rates((np.arange(epochs * steps) + 0.5) / (epochs * steps))
        rates *= min(1, defaults.HELD_OUT_RATE * len(held_out) / len(train))
        first = (self.schedule.epochs * self.steps_per_epoch // steps + 1) * steps
        for index, part in enumerate(np.split(rates, epochs)):
            chosen = np.r_[held_out, random.choice(train, others, replace=False)]
            self._optimizer.take_steps(chosen, first + index * steps, part, self._threads)


def fit(data: TrainingData) -> BagNetwork:
    """The network after a whole run, with no validation, checkpoint or pretrained vectors."""
    trainer = Trainer(data._replace(folds=()))
    trainer.run_until(data.descent.epochs)
    return trainer.network
