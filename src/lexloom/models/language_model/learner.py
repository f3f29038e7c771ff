"""A language model in training, as the loop sees it."""

import math
from typing import Any

import numpy as np

from lexloom.models.language_model import defaults, layers
from lexloom.models.language_model.data import TrainingData
from lexloom.models.language_model.sampling import Sampler
from lexloom.models.language_model.scoring import Totals
from lexloom.models.language_model.steps import Settings, allocate, run_steps
from lexloom.models.pretrained import match
from lexloom.nn.optimizers import Rows
from lexloom.runtime.phases import new_board
from lexloom.runtime.threads import run_tasks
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
        self.layers = layers.initial_layers(options, data.counts, self.pretrained)
        self.network = network = layers.assemble(options, self.layers)

        batch_size = min(options["batch_size"], data.windows.size)
        self.steps_per_epoch = -(-data.windows.size // batch_size)
        self.examples_per_epoch = len(data.windows.targets)
        self._shards = max(1, min(options["threads"], batch_size // _SMALLEST_SHARD))
        targets = self.examples_per_epoch / self.steps_per_epoch / self._shards
        sampler = Sampler.of_counts(data.counts, defaults.SAMPLES, targets)
        check_size(batch_size * (sum(network.hidden_weights.shape) + 2 * defaults.SAMPLES))
        batch, work, moments = allocate(network, data.windows, sampler, batch_size, self._shards)

        adaptive = options["optimizer"] != "sgd"
        table = Rows.around(network.table, sampler.certain, adaptive)
        output = (
            table if options["tied"] else Rows.around(network.output, sampler.certain, adaptive)
        )
        frozen = (
            self.pretrained.found if self.pretrained and options["freeze"] else np.zeros(0, bool)
        )
        dropout, decay = np.float32(options["dropout"]), options["weight_decay"]
        settings = Settings(options["seed"], batch_size, dropout, adaptive, decay, frozen)
        windows = data.windows, data.windows.size
        self._arguments = (
            network,
            table,
            output,
            moments,
            *windows,
            sampler,
            settings,
            batch,
            work,
        )
        self.weights = self.layers
        self.state = table.state("table") | ({} if output is table else output.state("output"))
        self.state |= {f"{name}/moments": values for name, values in moments._asdict().items()}
        self.tally = work.tally

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        board = new_board(self._shards)

        def work(thread: int) -> None:
            run_steps(*self._arguments, first_step, rates, board, thread)

        run_tasks(work, range(self._shards if len(rates) else 1), self._shards)

    def validate(self) -> tuple[float, float] | None:
        if self.data.valid is None:
            return None
        totals = Totals()
        totals.add(self.network, self.data.lexicon, self.data.valid, self.options["threads"])
        scores = totals.scores()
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
