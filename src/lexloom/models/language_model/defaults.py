"""A language model's settings, worked out from the size of its corpus."""

import math
from typing import Any, NamedTuple

import numpy as np

from lexloom.models.language_model.layers import Architecture
from lexloom.models.language_model.options import LanguageModelOptions
from lexloom.training.run import GradientSettings, Run

# The commonest words' rows are updated at every step, with momentum; others only when used.
STEADY_ROWS = 512
WARMUP = 0.03
MOST_COUNTED_TOKENS = 4_000_000  # Counting n-grams takes about 60 bytes for each.

_TINY = 5_000  # Tokens: a few pages.
_FEW_WORDS = 512  # Up to here, one product over all words is as quick as many small ones.
_WIDE = 256  # Hidden units.
_SECONDS_TO_TRY_A_CLASS, _SECONDS_TO_COUNT_A_TOKEN = 3e-8, 7e-7
_FEWEST_STEPS = 400
_MOST_EXAMPLES = 12_000_000  # Over all epochs, unless one epoch alone is longer.
# A slow core's speed. It only sizes the network: the clock ends a time-limited run.
_OPERATIONS_PER_SECOND = 8e10
_TOKENS_PER_SECOND = 2_000  # Caps the corpus size that a time-limited network is sized for.


LanguageModelRun = Run[LanguageModelOptions]


class DataSettings(NamedTuple):
    valid_fraction: float
    min_count: int | None = None  # Ready-made windows bring their own vocabulary.
    max_vocab: int | None = None


def for_texts(tokens: int) -> DataSettings:
    # Leaving out words seen once teaches the model how often a new word comes. A few pages of
    # text have little else.
    return DataSettings(valid_fraction(tokens), 2 if tokens >= _TINY else 1, 100_000)


def valid_fraction(tokens: int) -> float:
    """Enough to rank epochs, and nothing from a text too short to spare it."""
    return 0.0 if tokens < _TINY else round(min(0.05, 30_000 / tokens), 8)


def for_network(
    run: LanguageModelRun, tokens: int, counts: np.ndarray, context: int | None
) -> Architecture:
    """Ready-made windows give the `context`, and have no earlier words to remember."""
    root, words = math.sqrt(min(tokens, _core_seconds(run) * _TOKENS_PER_SECOND)), len(counts)
    # With word classes, a narrower table and one more epoch do better in the same time.
    width = min(0.2 * root, words / 4, 192) * (5 / 6 if words > _FEW_WORDS else 1)
    design = Architecture(
        context=context or 3,
        memory=0.0 if context else 0.85,
        dim=_multiple(width, 16, 32, 192) if run.pretrained is None else run.pretrained.dim,
        hidden=_multiple(root, 64, 64, 512 if root < 3000 else 1024),
        tied=run.options.tied,
        word_classes=word_classes(counts),
    )
    return run.settle(_for_word_classes(run.options, run.settle(design), tokens))


def word_classes(counts: np.ndarray) -> int:
    """A word costs least to score with as many classes as the sum of the frequencies' roots.

    That sum is at most the root of the vocabulary. A few more classes predict better.
    """
    if len(counts) <= _FEW_WORDS:
        return 1
    cheapest = np.sqrt(counts / counts.sum()).sum()
    return _multiple(1.3 * cheapest, 16, 16, 1024)


def _wants_speed(given: LanguageModelOptions) -> bool:
    """Asking for a narrow network also selects the choices that score fastest."""
    return given.hidden is not None and given.hidden < _WIDE


def for_exchange(given: LanguageModelOptions, words: int, classes: int) -> dict[str, Any]:
    """Few words move after eight passes. The passes get at most a tenth of a time limit."""
    seconds = words * classes * _SECONDS_TO_TRY_A_CLASS
    return {
        "classes": classes,
        "passes": int(min(8, 0.1 * (given.time_limit or math.inf) / seconds)),
        "size_penalty": 0.006 if _wants_speed(given) else 0.002,
    }


def _for_word_classes(
    given: LanguageModelOptions, design: Architecture, tokens: int
) -> Architecture:
    """A plain softmax keeps the textbook's network, as do runs of plain SGD."""
    if design.word_classes == 1 or given.optimizer == "sgd":
        return design
    if _wants_speed(given):  # This leaves a quarter of the units active, for 3% of perplexity.
        return design._replace(sparsity=0.009)
    seconds = min(tokens, MOST_COUNTED_TOKENS) * _SECONDS_TO_COUNT_A_TOKEN
    counted = design.memory and seconds < 0.2 * (given.time_limit or math.inf)
    return design._replace(activation="squared_relu", sparsity=0.0015, ngrams=5 if counted else 1)


def for_training(
    run: LanguageModelRun,
    classes: int,
    tokens: int,
    examples: int,
    shapes: dict[str, tuple[int, ...]],
) -> GradientSettings:
    """`examples` is below `tokens` where equal contexts are grouped."""
    # The more parameters for each token, the sooner a network overfits.
    excess = sum(map(math.prod, shapes.values())) / tokens
    plain = run.options.optimizer == "sgd"
    batch = 64 if plain else 2 ** _multiple(math.log2(examples / 160), 1, 5, 10)
    batch = run.choose("batch_size", batch)
    steps = -(-examples // batch)
    epoch_factor, fewest_epochs, rate_factor, dropout_factor = 1, 5, 1.0, 1.0
    if classes > 1 and _wants_speed(run.options):
        epoch_factor, fewest_epochs = 2, 6  # A narrow network gains from more epochs and decay.
    elif classes > 1:
        fewest_epochs, rate_factor, dropout_factor = 6, 0.9, 1.25  # A wide one overfits sooner.
    epochs = _multiple(4 * epoch_factor / excess, 1, fewest_epochs, 36)
    epochs = min(epochs, round(_MOST_EXAMPLES / examples))
    epochs = run.choose("epochs", max(epochs, -(-_FEWEST_STEPS // steps)))
    inputs, hidden = shapes["hidden_weights"]
    last = shapes.get("projection", (0, hidden))
    words = shapes["table"][0]
    operations = 6 * (inputs * hidden + last[1] * (last[0] + classes + words // classes))
    passes = min(epochs, _core_seconds(run) * _OPERATIONS_PER_SECOND / operations / examples)

    # Wide layers, small batches and long runs each call for smaller steps.
    rate = rate_factor * 0.25 / math.sqrt(inputs) * min(batch / 512, 1) ** 0.5
    rate *= min(6_000 / (passes * steps), 1) ** 0.25
    rate = run.choose("learning_rate", float(f"{0.25 / max(batch, 64) if plain else rate:.2g}"))
    # Decay makes the weights forget over this many epochs.
    memory = _clip(0.9 / epoch_factor / excess**0.7, 0.5, 4)
    decay = _clip(1 / (rate * steps * memory), 0.02, 0.5) * min(passes / 3, 1)
    dropout = _clip(0.045 * dropout_factor * (excess - 0.5), 0, 0.25)
    dropout *= _clip((passes - 1) / 4, 0, 1)
    decay, dropout = (0.0, 0.0) if plain else (round(decay, 3), round(dropout, 2))
    return run.settle(GradientSettings(run.options.optimizer, batch, epochs, rate, decay, dropout))


def _core_seconds(run: LanguageModelRun) -> float:
    return (run.options.time_limit or math.inf) * run.threads


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _multiple(value: float, step: int, low: int, high: int) -> int:
    return min(max(round(value / step) * step, low), high)
