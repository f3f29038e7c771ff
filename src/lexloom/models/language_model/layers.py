"""The shapes of a language model's layers, and the values that they start from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lexloom.models.language_model.classes import WordClasses
from lexloom.models.language_model.dense import ACTIVATIONS
from lexloom.models.language_model.network import Softmax, WindowNetwork
from lexloom.models.pretrained import Matched

# One pool fades faster than `memory` and holds the clause; the other, slower, holds the topic.
_DECAY_POWERS = (2, 0.25)
_LONGEST_MEMORY = 32
_TABLE_SPREAD = 0.2
_COMMON = 3e-3  # A word with this share of the text starts at the full spread.


class Architecture(NamedTuple):
    context: int
    memory: float
    dim: int
    hidden: int
    tied: bool
    word_classes: int = 1
    activation: str = "relu"
    sparsity: float = 0.0
    ngrams: int = 1

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Architecture":
        return cls._make(options[name] for name in cls._fields)


def pools(context: int, memory: float) -> np.ndarray:
    """The weight of each earlier word, nearest first, in each pool. No memory is no pools."""
    if not memory:
        return np.zeros((0, context), np.float32)
    weights = memory ** np.outer(_DECAY_POWERS, np.arange(max(_LONGEST_MEMORY, context)))
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def shapes(design: Architecture, size: int, rows: int) -> dict[str, tuple[int, ...]]:
    """For a model that predicts `size` words and reads `rows`."""
    dim, hidden = design.dim, design.hidden
    inputs = dim * (design.context + len(pools(design.context, design.memory)))
    last = {"projection": (hidden, dim)} if design.tied else {"output": (size, hidden)}
    count = design.word_classes
    classes = {"class_rows": (count, dim if design.tied else hidden), "class_bias": (count,)}
    return {
        "table": (rows, dim),
        "hidden_weights": (inputs, hidden),
        "hidden_bias": (hidden,),
        **last,
        "output_bias": (size,),
        **(classes if count > 1 else {}),
    }


def assemble(
    design: Architecture, layers: Mapping[str, np.ndarray], classes: np.ndarray
) -> WindowNetwork:
    table, bias, tied = layers["table"], layers["output_bias"], design.tied
    rows = table[: len(bias)] if tied else layers["output"]
    return WindowNetwork(
        table,
        pools(design.context, design.memory),
        layers["hidden_weights"],
        layers["hidden_bias"],
        ACTIVATIONS.index(design.activation),
        tied,
        layers["projection"] if tied else np.zeros((0, table.shape[1]), np.float32),
        Softmax(rows, bias),
        WordClasses.of(classes),
        Softmax(layers.get("class_rows", 0 * rows[:1]), layers.get("class_bias", 0 * bias[:1])),
    )


def initial_layers(
    design: Architecture,
    counts: np.ndarray,
    classes: np.ndarray,
    pretrained: Matched | None,
    seed: int,
) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    layers = {
        name: random.standard_normal(shape, np.float32)
        for name, shape in shapes(design, len(counts), len(counts)).items()
    }
    spread = _TABLE_SPREAD
    if pretrained:
        spread = float(np.sqrt(np.mean(pretrained.rows[pretrained.found] ** 2))) or spread
    # A rare word gets too few updates to wash out its random start, so it starts nearer zero.
    layers["table"] *= spread * np.clip(counts / counts.sum() / _COMMON, 1e-3, 1)[:, None] ** 0.5
    if pretrained:
        layers["table"][pretrained.found] = pretrained.rows[pretrained.found]
    # Whatever the table's scale, the hidden units and the logits start small.
    fit = _TABLE_SPREAD / spread
    layers["hidden_weights"] *= fit * len(layers["hidden_weights"]) ** -0.5
    layers["hidden_bias"][:] = 0
    last = "projection" if design.tied else "output"
    layers[last] *= (fit if design.tied else 1) * design.hidden**-0.5
    # Starting at the words' frequencies spares the first epoch from learning them.
    layers["output_bias"][:] = np.log(np.maximum(counts / counts.sum(), 1e-9))
    if "class_rows" in layers:
        layers["class_rows"] *= spread if design.tied else design.hidden**-0.5
        shares = np.bincount(classes, counts) / counts.sum()
        layers["class_bias"][:] = np.log(np.maximum(shares, 1e-9))
    return layers
