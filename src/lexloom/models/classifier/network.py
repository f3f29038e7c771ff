"""The classifier's network: look up, pool, output layer, softmax or sigmoids.

F: features, D: width of the table, K: output units, of which two labels need only one.

    logits = bias + pool(evidence) + pool(table) @ output

The textbook network is the last term, the dense part. Where the table is as wide as there are
units, an output layer adds nothing, so the rows are each feature's evidence for the labels.
With thousands of labels, the evidence is kept sparse. A part that a network lacks is None, and
Numba compiles its term away.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.sparse import SparseEvidence, pool_sparse
from lexloom.nn.pooling import pool, scale_for, total_of
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill
from lexloom.text.features import Bags


class Dense(NamedTuple):
    table: np.ndarray  # (at most F, D)
    output: np.ndarray  # (D, K)


class BagNetwork(NamedTuple):
    evidence: np.ndarray | None  # (F, K)
    sparse: SparseEvidence | None
    dense: Dense | None
    bias: np.ndarray  # (K,)
    squared_weights: np.ndarray  # (F,)
    missing_squared_weight: float32  # Of a feature that has no row.
    pooling: int
    independent: bool  # Sigmoids, and not a softmax.

    @property
    def rows(self) -> np.ndarray:
        """The table that has a row for every feature, in a network that is not sparse."""
        if self.evidence is not None:
            return self.evidence
        assert self.dense
        return self.dense.table

    def room_for_pooled(self) -> np.ndarray:
        return np.empty(len(self.dense.output) if self.dense else 0, float32)


@kernel
def bag_scale(network: BagNetwork, rows: np.ndarray, missing: int) -> float32:
    total = total_of(network.squared_weights, rows)
    return scale_for(total + network.missing_squared_weight * float32(missing), network.pooling)


@kernel
def forward(
    evidence: np.ndarray | None,
    sparse: SparseEvidence | None,
    dense: Dense | None,
    rows: np.ndarray,
    scale: float32,
    pooled: np.ndarray,
    logits: np.ndarray,
) -> None:
    """The logits of one text, before the bias."""
    use_widest_vectors()
    if evidence is None:
        fill(logits, ZERO)
    if evidence is not None:
        pool(evidence, rows, scale, logits)
    if sparse is not None:
        pool_sparse(sparse, rows, scale, logits)
    if dense is not None:
        pool(dense.table, rows, scale, pooled)
        for column in range(len(pooled)):
            add_scaled(dense.output[column], pooled[column], logits)


@kernel
def all_logits(network: BagNetwork, bags: Bags, pooled: np.ndarray, logits: np.ndarray) -> None:
    """A column for each label. One unit for two labels is the second's logit, beside a zero."""
    for text in range(len(logits)):
        bag = bags.rows[bags.offsets[text] : bags.offsets[text + 1]]
        out, scale = logits[text][-len(network.bias) :], bag_scale(network, bag, bags.missing[text])
        logits[text, 0] = 0
        forward(network.evidence, network.sparse, network.dense, bag, scale, pooled, out)
        add_scaled(network.bias, ONE, out)


@kernel
def all_pooled(network: BagNetwork, table: np.ndarray, bags: Bags, pooled: np.ndarray) -> None:
    for text in range(len(pooled)):
        bag = bags.rows[bags.offsets[text] : bags.offsets[text + 1]]
        pool(table, bag, bag_scale(network, bag, bags.missing[text]), pooled[text])
