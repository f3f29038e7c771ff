"""A language model in training, as the loop sees it."""

import math
from functools import partial
from itertools import starmap

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.language_model import defaults, layers
from lexloom.models.language_model.classes import learn_classes
from lexloom.models.language_model.data import TrainingData
from lexloom.models.language_model.ngrams import count_ngrams
from lexloom.models.language_model.scoring.probabilities import Scorer
from lexloom.models.language_model.scoring.scores import evaluate
from lexloom.models.language_model.steps import StepSettings, Training, allocate, run_steps
from lexloom.models.language_model.updates import DenseParameter, SparseParameter
from lexloom.models.pretrained import match
from lexloom.nn.softmax import LOSS, SEEN
from lexloom.runtime.phases import run_phases
from lexloom.training.checks import check_size, diverged

# Below this many examples, a shard spends longer on its weights than on its examples.
_SMALLEST_SHARD = 32


class NextWordLearner:
    finishing_share = 0.0

    def __init__(self, run: defaults.LanguageModelRun, data: TrainingData) -> None:
        options, lexicon, tokens = run.options, data.lexicon, len(data.windows.targets)
        design = defaults.for_network(run, tokens, data.counts, data.context)
        if design.word_classes > lexicon.size:
            raise LexloomError(
                Option("word_classes"), f" cannot be more than the {lexicon.size:,} words."
            )
        shapes = layers.shapes(design, lexicon.size, lexicon.size)
        check_size(sum(map(math.prod, shapes.values())))
        descent = defaults.for_training(run, design.word_classes, tokens, data.windows.size, shapes)
        self.data, self.design, self._threads = data, design, run.threads
        self.settings = data.settings, design, descent
        self.schedule = run.schedule(descent, defaults.WARMUP)
        self.pretrained = None
        if run.pretrained is not None:
            most = options.max_vocab if lexicon.left_out is not None else lexicon.size
            self.pretrained = match(
                run.pretrained, lexicon.tokenizer, lexicon.words, data.counts, most
            )
        exchange = defaults.for_exchange(options, lexicon.size, design.word_classes)
        self.classes = learn_classes(data.windows, data.counts, **exchange)
        self.ngrams = count_ngrams(data.windows, lexicon.size, design.ngrams)
        self.weights = layers.initial_layers(
            design, data.counts, self.classes, self.pretrained, options.seed
        )
        # Rare words learn much from their class's row, unless they start from given vectors.
        shared = design.tied and design.word_classes > 1 and not self.pretrained
        network = layers.assemble(design, self.weights, self.classes)._replace(shared=shared)

        batch_size = min(descent.batch_size, data.windows.size)
        self.steps_per_epoch = -(-data.windows.size // batch_size)
        self.examples_per_epoch = len(data.windows.targets)
        self._shards = max(1, min(run.threads, batch_size // _SMALLEST_SHARD))
        widest = max(design.word_classes, int(np.bincount(self.classes).max()))
        check_size(batch_size * (sum(network.hidden_weights.shape) + widest))
        work = allocate(network, data.windows, batch_size, self._shards)

        adaptive = descent.optimizer != "sgd"
        dropout, sparsity = np.float32(descent.dropout), np.float32(design.sparsity)
        decay = descent.weight_decay
        settings = StepSettings(options.seed, batch_size, dropout, sparsity, adaptive, decay)
        self.state: dict[str, np.ndarray] = {}
        table = self._table("table", adaptive)
        if self.pretrained and options.freeze:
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

    def _table(self, name: str, adaptive: bool) -> SparseParameter:
        steady = min(self.data.lexicon.size, defaults.STEADY_ROWS)
        table = SparseParameter.around(self.weights[name], steady, adaptive, self._shards)
        self.state |= table.rows.state(name)
        return table

    def _dense(self, name: str, gradients: np.ndarray) -> DenseParameter:
        """A layer that this network lacks has no values to update, so one kernel serves all."""
        layer = DenseParameter.around(self.weights.get(name, np.zeros(0, np.float32)), gradients)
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
            layers.assemble(self.design, self.model_layers(), self.classes), self.ngrams
        )
        scores = evaluate(scorer, [self.data.valid], self._threads)
        return scores.cross_entropy, scores.accuracy

    def finish(self, epochs: int) -> None:
        """Nothing follows the last epoch."""
