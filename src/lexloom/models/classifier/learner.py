"""A classifier in training, as the loop sees it."""

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults, layers
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.data import TrainingData, uses_evidence
from lexloom.models.classifier.examples import measure
from lexloom.models.classifier.network import BagNetwork, Dense
from lexloom.models.classifier.steps import Moments, Settings, Workspace, run_steps, visiting_order
from lexloom.models.classifier.weighting import FeatureCounts
from lexloom.models.pretrained import match
from lexloom.nn.optimizers import Rows
from lexloom.nn.pooling import POOLINGS, folded
from lexloom.runtime.intrinsics import BLOCK
from lexloom.runtime.threads import spans
from lexloom.training.checks import check_size
from lexloom.training.run import Run

_EXAMPLES_A_CALL = 1000  # Few enough that Ctrl-C need not wait.


class BagLearner:
    def __init__(self, run: Run, data: TrainingData) -> None:
        self.data, self.options = data, run.options
        options, features, units = run.options, data.features, data.shape.units
        if options["optimizer"] == "auto" and options["pooling"] != "weighted":
            options["optimizer"] = "adamw"
        run.default(**defaults.for_training(options, data.shape))
        # A few hundred held-out texts can calibrate, but cannot tell one good epoch from another.
        self.schedule = run.schedule(warmup=0, keep_best=not len(data.held_out))
        self.pretrained = None
        if run.pretrained is not None:
            words, most = features.vocabulary.words, options["max_vocab"]
            self.pretrained = match(
                run.pretrained, features.tokenizer, words, data.word_counts, most
            )

        evidence, dense = None, None
        if not uses_evidence(run, units):
            dense = Dense(*layers.initial_table(options, len(features), units, self.pretrained))
        else:
            evidence = np.zeros((len(features), units), float32)
            if self.pretrained:  # Its vectors stay as they are, and what words learn is evidence.
                table = np.zeros_like(self.pretrained.rows)
                dense = Dense(table, np.zeros((table.shape[1], units), float32))
        independent = units == 1 or data.labels.listed
        bias = self._initial_bias(independent)
        ones, pooling = np.ones(len(features), float32), POOLINGS.index(options["pooling"])
        self.network = BagNetwork(evidence, dense, bias, ones, float32(0), pooling, independent)

        self._sizes = np.empty(len(data.missing), np.int64)
        self._row_rates = np.empty_like(ones)
        self._measure()
        self.counts = None
        if options["pooling"] == "weighted":
            self.counts = FeatureCounts(data, int(self._sizes.max()) + BLOCK)
        self._weigh(data.train)
        self._prepare_steps()

    def _initial_bias(self, independent: bool) -> np.ndarray:
        """The labels' frequencies, which spares the first steps from learning them."""
        examples, units = self.data.examples, self.data.shape.units
        shares = (np.bincount(examples.targets, minlength=units) + 0.5) / (
            len(examples.weights) + 1
        )
        return np.log(shares / (1 - shares) if independent else shares).astype(float32)

    def _weigh(self, chosen: np.ndarray) -> None:
        """Let these examples count towards the features' weights."""
        if not self.counts:
            return
        self.counts.add(chosen)
        squares, missing = self.counts.squared_weights()
        network = self.network._replace(squared_weights=squares, missing_squared_weight=missing)
        if self.pretrained and network.dense and network.evidence is not None:
            found = self.pretrained.found
            weights = np.sqrt(squares[: len(found)]) * found
            network.dense.table[:] = self.whitened(self.pretrained.rows) * weights[:, None]
        self.network = network
        self._measure()

    def whitened(self, rows: np.ndarray) -> np.ndarray:
        assert self.pretrained
        centre, mixing = layers.whitening(self.pretrained, self.data.word_counts)
        return (rows - centre) @ mixing

    def _measure(self) -> None:
        examples, squares = self.data.examples, self.network.squared_weights
        # A row is stored times its weight, so that a step on it is times its weight squared.
        self._row_rates[:] = squares
        squares = folded(squares[:, None], examples.subwords, examples.subword_offsets)[:, 0]
        network = self.network._replace(squared_weights=squares)
        measure(network, examples, self.data.missing, self._sizes)
        if self.pretrained and self.options["freeze"]:
            self._row_rates[np.flatnonzero(self.pretrained.found)] = 0

    def _prepare_steps(self) -> None:
        options, network = self.options, self.network
        auto, adaptive = options["optimizer"] == "auto", options["optimizer"] == "adamw"
        batch_size = min(options["batch_size"], len(self.data.train))
        values, summed = network.rows, adaptive or options["weight_decay"]
        self._sums = Rows.around(values, 0, adaptive) if summed else None
        self._default_gain = defaults.GAIN if auto else 1.0
        output_rate = defaults.SLOW_OUTPUT
        if network.evidence is not None:
            output_rate = defaults.pretrained_rate(self.data.shape)
        self._settings = Settings(
            options["seed"],
            batch_size,
            float32(options["dropout"]),
            adaptive,
            options["weight_decay"],
            margin=float32(defaults.MARGIN * auto),
            reported_gain=float32(self._default_gain),
            negligible=float32(defaults.NEGLIGIBLE_GRADIENT * auto),
            output_rate=output_rate if auto else 1.0,
            bias_rate=defaults.SLOW_OUTPUT if auto else 1.0,
            row_rates=self._row_rates,
        )
        units, width = len(network.bias), values.shape[1]
        check_size(batch_size * width)
        self.weights = {"rows": values, "bias": network.bias}
        if network.dense:
            self.weights["output"] = network.dense.output
        output = np.zeros((3, network.dense.output.size if network.dense else 0), float32)
        bias, self.tally = np.zeros((3, units), float32), np.zeros((1, 3))
        self.state = {"output/moments": output, "bias/moments": bias}
        self.state |= self._sums.state("rows") if self._sums else {}
        self._work = Workspace(
            rows=np.empty(np.sort(self._sizes)[-batch_size:].sum() + BLOCK, np.int32),
            ends=np.zeros(batch_size + 1, np.int64),
            scales=np.empty(batch_size, float32),
            dpooled=np.empty((batch_size, width), float32),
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
        self.examples_per_epoch = len(self.data.train)
        self.finishing_share = 2 * len(self.data.held_out) / len(self.data.train)
        self.steps_per_epoch = -(-self.examples_per_epoch // batch_size)
        self._final_calibration: Calibration | None = None

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        self._steps(self.data.train, first_step, rates)

    def _steps(self, chosen: np.ndarray, first_step: int, rates: np.ndarray) -> None:
        network, settings = self.network, self._settings
        parts = network, network.dense, network.rows, self._sums
        order = visiting_order(chosen, settings, first_step, len(rates))
        run_steps(*parts, self.data.examples, order, settings, self._work, first_step, rates)

    def validate(self) -> tuple[float, float] | None:
        return self.data.valid and self.data.valid.scores(self.network, self.calibration())

    def calibration(self) -> Calibration:
        if self._final_calibration or not self.data.valid:
            return self._final_calibration or Calibration(self._default_gain)
        return self.data.valid.calibration(self.network, self._default_gain)

    def finish(self, epochs: int) -> None:
        """Calibrate on the held-out texts while they are still new, and then learn from them.

        They get as many passes as the others had, mixed with as many of those.
        """
        self._final_calibration = self.calibration()
        held_out, train = self.data.held_out, self.data.train
        if not len(held_out):
            return
        self._weigh(held_out)
        random = np.random.default_rng(self.options["seed"])
        others = min(len(held_out), len(train))
        steps = -(-(len(held_out) + others) // self._settings.batch_size)
        rates = self.schedule.rates((np.arange(epochs * steps) + 0.5) / (epochs * steps))
        rates *= min(1, defaults.CATCH_UP * len(held_out) / len(train))
        first = (self.schedule.epochs * self.steps_per_epoch // steps + 1) * steps
        for index, part in enumerate(np.split(rates, epochs)):
            chosen = np.r_[held_out, random.choice(train, others, replace=False)]
            for start, stop in spans(steps, _EXAMPLES_A_CALL // self._settings.batch_size + 1):
                self._steps(chosen, first + index * steps + start, part[start:stop])
