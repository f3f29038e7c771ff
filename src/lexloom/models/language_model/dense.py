"""The dense layer, its activations and dropout. B: examples, I: inputs, H: outputs."""

import numpy as np
from numpy import float32, uint64

from lexloom.runtime.blas import matmul_at, matmul_bt
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import random_share
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill, sigmoid

ACTIVATIONS = ("relu", "sigmoid", "tanh", "squared_relu")
RELU, _SIGMOID, _TANH, _SQUARED = range(4)
_TWO = float32(2)
_LARGEST_ROOT = float32(1e8)  # Keeps a diverging run's logits from overflowing.


def is_sparse(activation: int) -> bool:
    """Whether many outputs are zero, and the rest above it."""
    return activation in (RELU, _SQUARED)


@kernel
def dense_backward(
    x: np.ndarray, weights: np.ndarray, dy: np.ndarray, dx: np.ndarray, dweights: np.ndarray
) -> None:
    """x (B, I) times weights (I, H) gave y (B, H)."""
    matmul_at(x, dy, dweights)
    matmul_bt(dy, weights, dx)


@kernel
def activate(y: np.ndarray, bias: np.ndarray, activation: int) -> None:
    """y (B, H) becomes activation(y + bias)."""
    use_widest_vectors()
    for example in range(len(y)):
        row = y[example]
        if activation == RELU:
            for unit in range(len(row)):
                row[unit] = larger(row[unit] + bias[unit], ZERO)
        elif activation == _SQUARED:
            for unit in range(len(row)):
                active = min(larger(row[unit] + bias[unit], ZERO), _LARGEST_ROOT)
                row[unit] = active * active
        elif activation == _SIGMOID:
            for unit in range(len(row)):
                row[unit] = sigmoid(row[unit] + bias[unit])
        else:
            for unit in range(len(row)):
                row[unit] = _TWO * sigmoid(_TWO * (row[unit] + bias[unit])) - ONE


@kernel
def activate_backward(
    y: np.ndarray,
    activation: int,
    dropout: float32,
    sparsity: float32,
    dy: np.ndarray,
    dbias: np.ndarray,
) -> None:
    """dy (B, H) goes back through the activation, in place. `y` is its output after dropout.

    `sparsity` weighs an L1 penalty on the input of each rectified unit that fired.
    """
    use_widest_vectors()
    fill(dbias, ZERO)
    kept = ONE - dropout
    for example in range(len(y)):
        row, drow = y[example], dy[example]
        if activation == RELU:
            for unit in range(len(row)):
                drow[unit] = (drow[unit] + sparsity) * (ONE if row[unit] > ZERO else ZERO)
        elif activation == _SQUARED:
            for unit in range(len(row)):
                drow[unit] *= _TWO * np.sqrt(row[unit] * kept)
                drow[unit] += sparsity if row[unit] > ZERO else ZERO
        elif activation == _SIGMOID:
            for unit in range(len(row)):
                drow[unit] *= row[unit] * kept * (ONE - row[unit] * kept)
        else:
            for unit in range(len(row)):
                drow[unit] *= ONE - row[unit] * kept * row[unit] * kept
        add_scaled(drow, ONE, dbias)


@kernel
def drop(x: np.ndarray, share: float32, key: uint64) -> None:
    """Zero a random share of x (B, I) and scale up the rest. Its backward is the same call."""
    use_widest_vectors()
    if share > ZERO:
        boost = ONE / (ONE - share)
        for example in range(len(x)):
            row, first = x[example], example * x.shape[1]
            for unit in range(len(row)):
                row[unit] *= boost if random_share(key, first + unit) >= share else ZERO
