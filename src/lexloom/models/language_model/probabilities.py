"""Exact probabilities from the next-word network, over the whole vocabulary."""

import math

import numpy as np
from numpy import float32, uint64

from lexloom.models.language_model.network import (
    WindowNetwork,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.windows import Windows, read_contexts
from lexloom.nn.softmax import LOWEST, add_bias, exponentiate
from lexloom.runtime.blas import matmul_bt, single_threaded_blas
from lexloom.runtime.intrinsics import as_matrix
from lexloom.runtime.kernel import kernel
from lexloom.runtime.threads import run_tasks, spans
from lexloom.runtime.vector import ZERO

# Logits are made a tile at a time: large enough for fast products, small enough to stay in cache.
_TILE_EXAMPLES, _TILE_WORDS = 512, 384


def score_targets(
    network: WindowNetwork, windows: Windows, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each example, its target's log probability, and whether no word is likelier."""
    scores, best = np.empty(windows.size), np.empty(windows.size, np.bool_)

    def score(span: tuple[int, int]) -> None:
        start, stop = span
        queries = _queries(network, windows, np.arange(start, stop))
        tile = np.empty((stop - start, _TILE_WORDS), float32)
        running = np.empty((stop - start, 2))
        layer = *network.output, windows.targets[start:stop]
        _score(queries, *layer, tile, running, scores[start:stop], best[start:stop])

    with single_threaded_blas():
        run_tasks(score, spans(windows.size, _TILE_EXAMPLES), threads)
    return scores, best


def next_word_logits(network: WindowNetwork, windows: Windows, example: int) -> np.ndarray:
    logits = np.empty((1, len(network.output.rows)), float32)
    matmul_bt(_queries(network, windows, np.array([example])), network.output.rows, logits)
    return logits[0] + network.output.bias


def _queries(network: WindowNetwork, windows: Windows, examples: np.ndarray) -> np.ndarray:
    contexts = np.empty((len(examples), network.pools.shape[1]), np.int32)
    activations = room_for_activations(network, len(examples))
    read_contexts(windows, examples, contexts)
    forward(network, contexts, ZERO, uint64(0), activations)
    return activations.query


@kernel
def _score(
    queries: np.ndarray,
    output: np.ndarray,
    bias: np.ndarray,
    targets: np.ndarray,
    tile: np.ndarray,
    running: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
) -> None:
    """`running` holds each example's largest logit so far, and its sum of exp(logit - largest)."""
    for example in range(len(queries)):
        running[example, 0], running[example, 1] = LOWEST, 0.0
    for first in range(0, len(output), tile.shape[1]):
        last = min(first + tile.shape[1], len(output))
        logits = as_matrix(tile, len(queries), last - first)
        matmul_bt(queries, output[first:last], logits)
        for example in range(len(queries)):
            top = add_bias(logits[example], bias[first:last])
            if first <= targets[example] < last:
                scores[example] = logits[example, targets[example] - first]
            if top > running[example, 0]:
                running[example, 1] *= math.exp(running[example, 0] - top)
                running[example, 0] = top
            running[example, 1] += exponentiate(logits[example], float32(running[example, 0]))
    for example in range(len(queries)):
        best[example] = scores[example] == running[example, 0]
        scores[example] -= running[example, 0] + math.log(running[example, 1])
