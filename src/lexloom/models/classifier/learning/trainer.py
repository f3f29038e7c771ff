"""A network, and the steps that train it on one split of the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning import layers
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.examples import Chunk, chunk_length, gather, measure
from lexloom.models.classifier.learning.steps import (
    Moments,
    Settings,
    Workspace,
    run_steps,
    visiting_order,
)
from lexloom.models.classifier.learning.weighting import FeatureCounts
from lexloom.models.classifier.network import BagNetwork
from lexloom.models.pretrained import Matched
from lexloom.nn.optimizers import Rows
from lexloom.nn.pooling import WEIGHTED, folded
from lexloom.runtime.threads import run_pipeline, spans
from lexloom.training.checks import check_size
from lexloom.training.run import Run
from lexloom.training.schedule import Schedule


class Trainer:
    def __init__(
        self,
        data: TrainingData,
        options: Mapping[str, Any],
        pretrained: Matched | None,
        threads: int = 1,
    ) -> None:
        self.data, self._options, self._threads, self._steps_taken = data, options, threads, 0
        self._examples = data.examples._replace(scales=np.empty(len(data.sizes), float32))
        self._row_rates = np.empty(len(data.features), float32)
        self._frozen = np.flatnonzero(pretrained.found if pretrained and options["freeze"] else [])
        self.network: BagNetwork = layers.initial_network(data, options, pretrained)
        self.counts = FeatureCounts(data)
        self.count_in(data.train)
        self._chunk_length = chunk_length(data.sizes)
        self._prepare_steps()

    def count_in(self, chosen: np.ndarray) -> None:
        """Let these examples count towards the features' weights."""
        self.counts.add(chosen, self._threads)
        if self.network.pooling == WEIGHTED:
            squares, missing = self.counts.squared_weights()
            self.network = self.network._replace(
                squared_weights=squares, missing_squared_weight=missing
            )
        examples, squares = self._examples, self.network.squared_weights
        # A row is stored times its weight, so that a step on it is times its weight squared.
        self._row_rates[:] = squares
        self._row_rates[self._frozen] = 0
        squares = folded(squares[:, None], examples.subwords, examples.subword_offsets)[:, 0]
        network = self.network._replace(squared_weights=squares)
        measure(network, examples, self.data.bags.missing)

    def _prepare_steps(self) -> None:
        options, network = self._options, self.network
        auto, adaptive = options["optimizer"] == "auto", options["optimizer"] == "adamw"
        self.batch_size = min(options["batch_size"], len(self.data.train))
        self.steps_per_epoch = -(-len(self.data.train) // self.batch_size)
        self.default_gain = defaults.GAIN if auto else 1.0
        self._settings = Settings(
            options["seed"],
            self.batch_size,
            float32(options["dropout"]),
            adaptive,
            options["weight_decay"],
            margin=float32(defaults.MARGIN * auto),
            reported_gain=float32(self.default_gain),
            negligible=float32(defaults.NEGLIGIBLE_GRADIENT * auto),
            layer_rate=defaults.SLOW_LAYERS if auto else 1.0,
            row_rates=self._row_rates,
        )
        dense, sparse, units = network.dense, network.sparse, len(network.bias)
        summed = adaptive or options["weight_decay"]
        self._table = None if sparse or summed else network.rows
        self._sums = Rows.around(network.rows, 0, adaptive) if summed else None
        self.weights = {"rows": sparse.values if sparse else network.rows, "bias": network.bias}
        self.weights |= {"output": dense.output} if dense else {}
        output = np.zeros((3, dense.output.size if dense else 0), float32)
        bias, self.tally = np.zeros((3, units), float32), np.zeros((1, 3))
        self.state = {"output/moments": output, "bias/moments": bias}
        self.state |= self._sums.state("rows") if self._sums else {}
        width = len(dense.output) if dense else units
        check_size(self.batch_size * width)
        self._work = Workspace(
            places=np.empty(self.batch_size, np.int64),
            scales=np.empty(self.batch_size, float32),
            dpooled=np.empty((self.batch_size, width), float32),
            pooled=network.room_for_pooled(),
            logits=np.empty(units, float32),
            reported=np.empty(units, float32),
            output=Moments(*output),
            bias=Moments(*bias),
            no_bias=np.zeros(units, float32),
            spare=np.zeros(width, float32),
            tally=self.tally[0],
            spare_tally=np.zeros(3),
        )

    def take_steps(self, chosen: np.ndarray, first_step: int, rates: np.ndarray) -> None:
        """A step for each rate, within one epoch over the chosen examples.

        Other threads gather the examples ahead, so their number changes nothing that is learned.
        """
        settings, examples = self._settings, self._examples
        parts = self.network, self.network.dense, self._table, self._sums, examples

        def draw(span: tuple[int, int]) -> tuple[Chunk, int, int]:
            start, stop = span
            order, keys = visiting_order(chosen, settings, first_step + start, stop - start)
            return gather(examples, order, self.data.sizes, settings.dropout, keys), start, stop

        def learn(drawn: tuple[Chunk, int, int]) -> None:
            chunk, start, stop = drawn
            run_steps(*parts, chunk, settings, self._work, first_step + start, rates[start:stop])

        calls = spans(len(rates), self._chunk_length // self.batch_size + 1)
        # With no steps, it still compiles.
        run_pipeline(draw, learn, calls or [(0, 0)], self._threads)

    def run_until(self, epoch: int, schedule: Schedule) -> None:
        """Follow the schedule to the end of that epoch, outside the training loop."""
        per_epoch = self.steps_per_epoch
        for first in range(self._steps_taken, epoch * per_epoch, per_epoch):
            shares = (first + np.arange(per_epoch) + 0.5) / (schedule.epochs * per_epoch)
            self.take_steps(self.data.train, first, schedule.rates(shares))
            self._steps_taken += per_epoch

    def catch_up(self, epochs: int, schedule: Schedule) -> None:
        """Give the held-out texts as many passes as the others had, mixed with some of those."""
        held_out, train = self.data.held_out, self.data.train
        self.count_in(held_out)
        random = np.random.default_rng(self._options["seed"])
        others = min(len(held_out), len(train))
        steps = -(-(len(held_out) + others) // self.batch_size)
        rates = schedule.rates((np.arange(epochs * steps) + 0.5) / (epochs * steps))
        rates *= min(1, defaults.CATCH_UP * len(held_out) / len(train))
        first = (schedule.epochs * self.steps_per_epoch // steps + 1) * steps
        for index, part in enumerate(np.split(rates, epochs)):
            chosen = np.r_[held_out, random.choice(train, others, replace=False)]
            self.take_steps(chosen, first + index * steps, part)


def trained(data: TrainingData, run: Run) -> Trainer:
    """After a whole run, with no validation, checkpoint or pretrained vectors."""
    trainer, schedule = Trainer(data, run.options, None), run.schedule(warmup=0)
    trainer.run_until(schedule.epochs, schedule)
    return trainer
