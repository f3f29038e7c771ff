"""A language model in training, as the loop sees it."""

import math
from functools import partial
from typing import Any

import numpy as np

from lexloom.models.language_model import defaults, layers
from lexloom.models.language_model.data import TrainingData
from lexloom.models.language_model.output import Sampler
from lexloom.models.language_model.scoring import evaluate
from lexloom.models.language_model.steps import Settings, Training, allocate, run_steps
from lexloom.models.language_model.updates import Dense, Table
from lexloom.models.pretrained import match
from lexloom.runtime.phases import run_phases
from lexloom.training.checks import check_size
from lexloom.training.run import Run

# Below this many examples, a shard spends longer on its weights than on its examples.
_SMALLEST_SHARD = 32


class NextWordLearner:
    finishing_share = 0.0

    def __init__(self, run: Run, data: TrainingData) -> None:
        self.data, self.options = data, _settle_options(run, data)
        options, lexicon = self.options, data.lexicon
        self.schedule = run.schedule(defaults.WARMUP)
        self.pretrained = None
        if run.pretrained is not None:
            most = run.given["max_vocab"] if lexicon.left_out is not None else lexicon.size
            self.pretrained = match(
                run.pretrained, lexicon.tokenizer, lexicon.words, data.counts, most
            )
        self.weights = layers.initial_layers(options, data.counts, self.pretrained)
        self.network = network = layers.assemble(options, self.weights)

        batch_size = min(options["batch_size"], data.windows.size)
        self.steps_per_epoch = -(-data.windows.size // batch_size)
        self.examples_per_epoch = len(data.windows.targets)
        self._shards = max(1, min(options["threads"], batch_size // _SMALLEST_SHARD))
        targets = self.examples_per_epoch / self.steps_per_epoch / self._shards
        sampler = Sampler.of_counts(data.counts, defaults.SAMPLES, targets)
        check_size(batch_size * (sum(network.hidden_weights.shape) + 2 * defaults.SAMPLES))
        work = allocate(network, sampler, data.windows, batch_size, self._shards)

        adaptive = options["optimizer"] != "sgd"
        tables = {
            name: Table.around(values, sampler.certain, adaptive, self._shards)
            for name, values in self.weights.items()
            if name in ("table", "output")
        }
        if self.pretrained and options["freeze"]:
            tables["table"].frozen[:] = self.pretrained.found
        dense = {
            name: Dense.around(getattr(network, name), gradients)
            for name, gradients in work.gradients._asdict().items()
        }
        dense["output_bias"] = Dense.around(network.output.bias, work.output.dbias)
        self.state = {f"{name}/moments": layer.moments for name, layer in dense.items()}
        for name, table in tables.items():
            self.state |= table.rows.state(name)
        self.tally = work.tally
        dropout, decay = np.float32(options["dropout"]), options["weight_decay"]
        self._training = Training(
            network,
            sampler,
            data.windows,
            Settings(options["seed"], batch_size, dropout, adaptive, decay),
            tables["table"],
            tables["table" if network.tied else "output"],
            tuple(dense.values()),
            work,
        )

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        work = partial(run_steps, self._training, first_step, rates)
        run_phases(work, self._shards if len(rates) else 1)

    def validate(self) -> tuple[float, float] | None:
        if self.data.valid is None:
            return None
        scores = evaluate(
            self.network, self.data.lexicon, [self.data.valid], self.options["threads"]
        )
        return scores.cross_entropy, scores.accuracy

    def finish(self, epochs: int) -> None:
        """The best epoch is the model."""


def _settle_options(run: Run, data: TrainingData) -> dict[str, Any]:
    tokens, words = len(data.windows.targets), data.lexicon.size
    if run.pretrained is not None:
        run.default(dim=run.pretrained.dim)
    run.default(**defaults.for_network(run.options, tokens, words))
    shapes = layers.shapes(run.options, words, words)
    check_size(sum(map(math.prod, shapes.values())))
    run.default(**defaults.for_training(run.options, tokens, data.windows.size, shapes))
    return run.options
