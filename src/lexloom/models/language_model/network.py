"""The next-word network: look up, concatenate, hidden layer, softmax, and the same steps back.

B: examples, V: words, D: width of the table, I: inputs, H: hidden units, K: words scored,
O: width of the output rows, which is D when they are the table's own and H otherwise.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.language_model.dense import (
    activate,
    activate_backward,
    dense,
    dense_backward,
    drop,
)
from lexloom.models.language_model.windows import embed
from lexloom.nn.softmax import softmax_loss
from lexloom.runtime.blas import matmul, matmul_at, matmul_bt
from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import random_bits
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill


class Network(NamedTuple):
    table: np.ndarray  # (V, D)
    hidden_weights: np.ndarray  # (I, H)
    hidden_bias: np.ndarray  # (H,)
    projection: np.ndarray  # (H, D) when tied, or else (0, D)
    output: np.ndarray  # (V, O)
    output_bias: np.ndarray  # (V,)
    pools: np.ndarray  # The weight of each earlier word in each decayed pool. Not learned.
    activation: int


class Activations(NamedTuple):
    """What flows between the layers, forward as values and backward as gradients."""

    x: np.ndarray  # (B, I)
    hidden: np.ndarray  # (B, H)
    query: np.ndarray  # (B, O): `hidden` itself when there is no projection


class Gradients(NamedTuple):
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    projection: np.ndarray
    output: np.ndarray  # (K, O)
    output_bias: np.ndarray  # (K,)


@kernel
def forward(
    network: Network, contexts: np.ndarray, dropout: float32, key: uint64, activations: Activations
) -> None:
    x, hidden, query = activations
    embed(network.table, contexts, network.pools, x)
    drop(x, dropout, random_bits(key, 0))
    dense(x, network.hidden_weights, hidden)
    activate(hidden, network.hidden_bias, network.activation)
    drop(hidden, dropout, random_bits(key, 1))
    if len(network.projection):
        dense(hidden, network.projection, query)


@kernel
def loss(
    query: np.ndarray,
    output: np.ndarray,
    bias: np.ndarray,
    targets: np.ndarray,
    offsets: np.ndarray,
    logits: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Score the K rows of `output`, and leave the loss's gradient in logits (B, K)."""
    matmul_bt(query, output, logits)
    for example in range(len(query)):
        softmax_loss(logits[example], bias, targets[offsets[example] : offsets[example + 1]], tally)


@kernel
def backward(
    network: Network,
    output: np.ndarray,
    dropout: float32,
    key: uint64,
    activations: Activations,
    dlogits: np.ndarray,
    dactivations: Activations,
    d: Gradients,
) -> None:
    """Ends at dx, which `embed_backward` spreads over the table."""
    (x, hidden, query), (dx, dhidden, dquery) = activations, dactivations
    fill(d.output_bias, ZERO)
    for example in range(len(dlogits)):
        add_scaled(dlogits[example], ONE, d.output_bias)
    matmul_at(dlogits, query, d.output)
    matmul(dlogits, output, dquery)
    if len(network.projection):
        dense_backward(hidden, network.projection, dquery, dhidden, d.projection)
    drop(dhidden, dropout, random_bits(key, 1))
    activate_backward(hidden, network.activation, dropout, dhidden, d.hidden_bias)
    dense_backward(x, network.hidden_weights, dhidden, dx, d.hidden_weights)
    drop(dx, dropout, random_bits(key, 0))


def room_for_activations(network: Network, *shape: int) -> Activations:
    x, hidden, query = (
        np.empty((*shape, width), float32)
        for width in (*network.hidden_weights.shape, network.output.shape[1])
    )
    return Activations(x, hidden, query if len(network.projection) else hidden)


def context_span(network: Network) -> int:
    """How many words back the network looks."""
    return int(network.pools.shape[1])
