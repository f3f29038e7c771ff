"""A language model in training, as the loop sees it."""

import math
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.language_model import defaults, layers
from lexloom.models.language_model.classes import learn_classes
from lexloom.models.language_model.data import TrainingData
from lexloom.models.language_model.ngrams import count_ngrams
from lexloom.models.language_model.scoring.probabilities import Scorer
from lexloom.models.language_model.scoring.scores import evaluate
from lexloom.models.language_model.steps import Settings, Training, allocate, run_steps
from lexloom.models.language_model.updates import Dense, Table
from lexloom.models.pretrained import match
from lexloom.nn.softmax import LOSS, SEEN
from lexloom.runtime.phases import run_phases
from lexloom.training.checks import check_size, diverged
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
        exchange = defaults.for_exchange(run.given, lexicon.size, options["word_classes"])
        self.classes = learn_classes(data.windows, data.counts, **exchange)
        self.ngrams = count_ngrams(data.windows, lexicon.size, options["ngrams"])
        self.weights = layers.initial_layers(options, data.counts, self.classes, self.pretrained)
        # Rare words learn much from their class's row, unless they start from given vectors.
        shared = options["tied"] and options["word_classes"] > 1 and not self.pretrained
        network = layers.assemble(options, self.weights, self.classes)._replace(shared=shared)

        batch_size = min(options["batch_size"], data.windows.size)
        self.steps_per_epoch = -(-data.windows.size // batch_size)
        self.examples_per_epoch = len(data.windows.targets)
        self._shards = max(1, min(options["threads"], batch_size // _SMALLEST_SHARD))
        widest = max(options["word_classes"], int(np.bincount(self.classes).max()))
        check_size(batch_size * (sum(network.hidden_weights.shape) + widest))
        work = allocate(network, data.windows, batch_size, self._shards)

        adaptive = options["optimizer"] != "sgd"
        dropout, sparsity = np.float32(options["dropout"]), np.float32(options["sparsity"])
        decay = options["weight_decay"]
        settings = Settings(options["seed"], batch_size, dropout, sparsity, adaptive, decay)
        self.state: dict[str, np.ndarray] = {}
        table = self._table("table", adaptive)
        if self.pretrained and options["freeze"]:
            table.frozen[:] = self.pretrained.found
        output = table if network.tied else self._table("output", adaptive)
        gradients = work.gradients._asdict() | {
            "output_bias": work.output.dwords.bias,
            "class_rows": work.output.dclasses.rows,
            "class_bias": work.output.dclasses.bias,
        }
        dense = tuple(starmap(self._dense, gradients.items()))
        self._training = Training(network, data.windows, settings, table, output, dense, work)
        self.tally = work.tally

    def _table(self, name: str, adaptive: bool) -> Table:
        steady = min(self.data.lexicon.size, defaults.STEADY_ROWS)
        table = Table.around(self.weights[name], steady, adaptive, self._shards)
        self.state |= table.rows.state(name)
        return table

    def _dense(self, name: str, gradients: np.ndarray) -> Dense:
        """A layer that this network lacks has no values to update, so one kernel serves all."""
        layer = Dense.around(self.weights.get(name, np.zeros(0, np.float32)), gradients)
        if name in self.weights:
            self.state[f"{name}/moments"] = layer.moments
        return layer

    def model_layers(self) -> dict[str, np.ndarray]:
        """The weights as a model has them, with any shared class rows added into the table."""
        if not self._training.network.shared:
            return dict(self.weights)
        table = self.weights["table"] + self.weights["class_rows"][self.classes]
        return self.weights | {"table": table}

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        work = partial(run_steps, self._training, first_step, rates)
        run_phases(work, self._shards if len(rates) else 1)

    def validate(self) -> tuple[float, float] | None:
        # Training starts at the words' frequencies, which are no worse than a blind guess.
        loss, seen = self.tally[:, LOSS].sum(), self.tally[:, SEEN].sum()
        if loss > seen * (2 * math.log(self.data.lexicon.size) + 2):
            raise diverged(self.schedule.learning_rate)
        if self.data.valid is None:
            return None
        scorer = Scorer(
            layers.assemble(self.options, self.model_layers(), self.classes), self.ngrams
        )
        scores = evaluate(scorer, self.data.lexicon, [self.data.valid], self.options["threads"])
        return scores.cross_entropy, scores.accuracy

    def finish(self, epochs: int) -> None:
        """Nothing follows the last epoch."""


def _settle_options(run: Run, data: TrainingData) -> dict[str, Any]:
    tokens, words = len(data.windows.targets), data.lexicon.size
    if run.pretrained is not None:
        run.default(dim=run.pretrained.dim)
    run.default(**defaults.for_network(run.options, tokens, words))
    run.default(word_classes=defaults.word_classes(data.counts))
    if run.options["word_classes"] > words:
        raise LexloomError(Option("word_classes"), f" cannot be more than the {words:,} words.")
    run.default(**defaults.for_word_classes(run.given, run.options, tokens))
    shapes = layers.shapes(run.options, words, words)
    check_size(sum(map(math.prod, shapes.values())))
    run.default(**defaults.for_training(run.given, run.options, tokens, data.windows.size, shapes))
    return run.options
