"""The next-word network: look up, concatenate, hidden layer, softmax, and the same steps back.

B: examples, V: words, D: width of the table, I: inputs, H: hidden units, K: words scored,
O: width of the output rows, which is D when they are the table's own and H otherwise.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.language_model.classes import WordClasses
from lexloom.models.language_model.dense import activate, activate_backward, dense_backward, drop
from lexloom.models.language_model.windows import Targets, embed, embed_classes
from lexloom.nn.softmax import add_bias, cross_entropy
from lexloom.runtime.blas import matmul, matmul_at, matmul_bt
from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import random_bits
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill


class Softmax(NamedTuple):
    rows: np.ndarray  # (K, O)
    bias: np.ndarray  # (K,)


class WindowNetwork(NamedTuple):
    table: np.ndarray  # (V, D)
    pools: np.ndarray  # The weight of each earlier word in each decayed pool. Not learned.
    hidden_weights: np.ndarray  # (I, H)
    hidden_bias: np.ndarray  # (H,)
    activation: int
    tied: bool  # Whether the output rows are the table's, which `projection` leads back to.
    projection: np.ndarray  # (H, D)
    word_layer: Softmax
    # The textbook has all words in one class, and so no use for the rest.
    classes: WordClasses
    class_layer: Softmax
    shared: bool = False  # Whether a word's vector is its own row plus its class's.


class Activations(NamedTuple):
    """What flows between the layers, forward as values and backward as gradients."""

    x: np.ndarray  # (B, I)
    hidden: np.ndarray  # (B, H)
    query: np.ndarray  # (B, O): `hidden` itself unless the network is tied


class Gradients(NamedTuple):
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    projection: np.ndarray


@kernel
def forward(
    network: WindowNetwork, contexts: np.ndarray, dropout: float32, key: uint64, out: Activations
) -> None:
    embed(network.table, contexts, network.pools, out.x)
    if network.shared:
        rows, of_word = network.class_layer.rows, network.classes.of_word
        embed_classes(rows, of_word, contexts, network.pools, out.x)
    drop(out.x, dropout, random_bits(key, 0))
    matmul(out.x, network.hidden_weights, out.hidden)
    activate(out.hidden, network.hidden_bias, network.activation)
    drop(out.hidden, dropout, random_bits(key, 1))
    if network.tied:
        matmul(out.hidden, network.projection, out.query)


@kernel
def loss(
    layer: Softmax, query: np.ndarray, targets: Targets, logits: np.ndarray, hits: np.ndarray
) -> float:
    """The summed loss. Its gradient is left in logits (B, K), and `hits` marks top-1 targets."""
    matmul_bt(query, layer.rows, logits)
    total = 0.0
    for example in range(len(query)):
        start, stop = targets.offsets[example], targets.offsets[example + 1]
        top = add_bias(logits[example], layer.bias)
        for target in range(start, stop):
            hits[target] = logits[example, targets.ids[target]] == top
        total += cross_entropy(logits[example], top, targets.ids[start:stop])
    return total


@kernel
def loss_backward(
    layer: Softmax, query: np.ndarray, dlogits: np.ndarray, dquery: np.ndarray, dlayer: Softmax
) -> None:
    fill(dlayer.bias, ZERO)
    for example in range(len(dlogits)):
        add_scaled(dlogits[example], ONE, dlayer.bias)
    matmul_at(dlogits, query, dlayer.rows)
    matmul(dlogits, layer.rows, dquery)


@kernel
def backward(
    network: WindowNetwork,
    dropout: float32,
    sparsity: float32,
    key: uint64,
    activations: Activations,
    dactivations: Activations,
    d: Gradients,
) -> None:
    """From dquery to dx, which `embed_backward` spreads over the table."""
    (x, hidden, _), (dx, dhidden, dquery) = activations, dactivations
    if network.tied:
        dense_backward(hidden, network.projection, dquery, dhidden, d.projection)
    drop(dhidden, dropout, random_bits(key, 1))
    activate_backward(hidden, network.activation, dropout, sparsity, dhidden, d.hidden_bias)
    dense_backward(x, network.hidden_weights, dhidden, dx, d.hidden_weights)
    drop(dx, dropout, random_bits(key, 0))


def room_for_activations(network: WindowNetwork, *shape: int) -> Activations:
    x, hidden = (np.empty((*shape, width), float32) for width in network.hidden_weights.shape)
    query = np.empty((*shape, network.table.shape[1]), float32) if network.tied else hidden
    return Activations(x, hidden, query)
