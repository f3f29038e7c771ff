"""The classifier's network: look up, pool, output layer, softmax or sigmoids.

F: features, D: width of the table, K: output units, of which two labels need only one.

    logits = bias + pool(evidence) + pool(table) @ output

The textbook network is the last term. Where the table is as wide as there are units, an output
layer adds nothing, so the rows are each feature's `evidence` for the labels. Either may be empty.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.sigmoid import apply_sigmoid
from lexloom.nn.pooling import pool, scale_for, total_of
from lexloom.nn.softmax import exponentiate
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, largest


class Network(NamedTuple):
    evidence: np.ndarray  # (F, K) or (0, K)
    table: np.ndarray  # (at most F, D)
    output: np.ndarray  # (D, K), or (0, K) where the table plays no part
    bias: np.ndarray  # (K,)
    mass: np.ndarray  # (F,)
    missing_mass: float32  # Of a feature that has no row.
    pooling: int
    independent: bool  # Sigmoids, and not a softmax.


@kernel
def bag_scale(network: Network, rows: np.ndarray, missing: int) -> float32:
    mass = total_of(network.mass, rows) + network.missing_mass * float32(missing)
    return scale_for(mass, network.pooling)


@kernel
def forward(
    network: Network, rows: np.ndarray, scale: float32, pooled: np.ndarray, logits: np.ndarray
) -> None:
    """The logits of one text, before the bias."""
    use_widest_vectors()
    pool(network.evidence, rows if len(network.evidence) else rows[:0], scale, logits)
    if len(network.output):
        pool(network.table, rows, scale, pooled)
        for column in range(len(pooled)):
            add_scaled(network.output[column], pooled[column], logits)


@kernel
def all_logits(
    network: Network,
    rows: np.ndarray,
    offsets: np.ndarray,
    missing: np.ndarray,
    pooled: np.ndarray,
    logits: np.ndarray,
) -> None:
    """A column for each label. A single unit is the second label's logit, beside a zero."""
    for text in range(len(logits)):
        bag, out = rows[offsets[text] : offsets[text + 1]], logits[text][-len(network.bias) :]
        logits[text, 0] = 0
        forward(network, bag, bag_scale(network, bag, missing[text]), pooled, out)
        add_scaled(network.bias, ONE, out)


@kernel
def all_pooled(
    network: Network,
    table: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    missing: np.ndarray,
    pooled: np.ndarray,
) -> None:
    for text in range(len(pooled)):
        bag = rows[offsets[text] : offsets[text + 1]]
        pool(table, bag, bag_scale(network, bag, missing[text]), pooled[text])


@kernel
def all_probabilities(
    network: Network,
    gain: float32,
    knee: float32,
    bend: float32,
    prior: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    missing: np.ndarray,
    pooled: np.ndarray,
    out: np.ndarray,
) -> None:
    """A row of `out` for each text, with a column for each label. An empty bag gets the prior."""
    use_widest_vectors()
    all_logits(network, rows, offsets, missing, pooled, out)
    for text in range(len(out)):
        row = out[text]
        if offsets[text] == offsets[text + 1]:
            for label in range(len(row)):
                row[label] = prior[label]
            continue
        if len(network.bias) == 1:
            row[0] = -row[1]
        for label in range(len(row)):
            row[label] = row[label] * gain + bend * larger(row[label] * gain - knee, ZERO)
        if network.independent:
            apply_sigmoid(row)
        else:
            share = ONE / exponentiate(row, largest(row))
            for label in range(len(row)):
                row[label] *= share
