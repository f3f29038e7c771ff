"""The bag-of-features network: look up, pool, output layer, and the same steps backwards.

F: features, D: width of the table, K: output units, of which two labels need only one.

    logits = pool(table) @ output + bias

That is the textbook network. Where the table is as wide as there are units, an output layer adds
nothing and is left out, so that each row is its feature's evidence for the labels.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.bag.tables import Table
from lexloom.nn.pooling import scale_for, total_of
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel, section
from lexloom.runtime.vector import ONE, add_scaled, copy, dot
from lexloom.text.features import Bags

NO_OUTPUT = np.zeros((0, 0), float32)


class Layers(NamedTuple):
    table: Table  # (F, D)
    output: np.ndarray = NO_OUTPUT  # (D, K)


@inline
def forward(
    layers: Layers | None, rows: np.ndarray, scale: float32, pooled: np.ndarray, logits: np.ndarray
) -> None:
    """Add to one text's logits, which start as the bias."""
    if layers is not None:
        layers.table.pool(rows, scale, pooled)
        if not len(layers.output):
            add_scaled(pooled, ONE, logits)
        for column in range(len(layers.output)):
            add_scaled(layers.output[column], pooled[column], logits)


@inline
def backward(
    output: np.ndarray,
    pooled: np.ndarray,
    dlogits: np.ndarray,
    dbias: np.ndarray,
    doutput: np.ndarray,
    dpooled: np.ndarray,
) -> None:
    """From dlogits to dpooled, which the table's `pool_backward` spreads over the text's rows."""
    add_scaled(dlogits, ONE, dbias)
    if not len(output):
        copy(dlogits, dpooled)
    for column in range(len(output)):
        add_scaled(dlogits, pooled[column], doutput[column])
        dpooled[column] = dot(output[column], dlogits)


class BagNetwork(NamedTuple):
    layers: Layers
    bias: np.ndarray  # (K,)
    squared_weights: np.ndarray  # (F,)
    missing_squared_weight: float32  # Of a feature that has no row.
    pooling: int
    pretrained: Layers | None = None  # Given vectors, whose logits are added. No step trains them.

    @property
    def terms(self) -> list[Layers]:
        return [self.layers, self.pretrained] if self.pretrained else [self.layers]

    def room_for_pooled(self) -> np.ndarray:
        return np.empty(max(len(term.output) or len(self.bias) for term in self.terms), float32)

    def logits(self, bags: Bags, columns: int) -> np.ndarray:
        out = np.empty((len(bags.missing), columns), float32)
        all_logits(self, bags, self.room_for_pooled(), out)
        return out


@section
def bag_of(bags: Bags, text: int) -> np.ndarray:
    return bags.rows[bags.offsets[text] : bags.offsets[text + 1]]


@inline
def bag_scale(network: BagNetwork, bags: Bags, text: int) -> float32:
    """What the text's sum of rows is multiplied by. Unknown features count in its norm."""
    missing = network.missing_squared_weight * float32(bags.missing[text])
    return scale_for(
        total_of(network.squared_weights, bag_of(bags, text)) + missing, network.pooling
    )


@kernel
def all_logits(network: BagNetwork, bags: Bags, pooled: np.ndarray, logits: np.ndarray) -> None:
    """One unit for two labels is the second column's logit, beside a zero."""
    use_widest_vectors()
    for text in range(len(logits)):
        logits[text, 0], out = 0, logits[text][-len(network.bias) :]
        rows, scale = bag_of(bags, text), bag_scale(network, bags, text)
        copy(network.bias, out)
        forward(network.layers, rows, scale, pooled, out)
        forward(network.pretrained, rows, scale, pooled, out)


@kernel
def all_scales(network: BagNetwork, bags: Bags, scales: np.ndarray) -> None:
    for text in range(len(scales)):
        scales[text] = bag_scale(network, bags, text)


@kernel
def all_pooled(network: BagNetwork, table: Table, bags: Bags, pooled: np.ndarray) -> None:
    for text in range(len(pooled)):
        table.pool(bag_of(bags, text), bag_scale(network, bags, text), pooled[text])
