"""The skip-gram step: a word is drawn towards its neighbours, and away from random words.

B: centre words, K: their candidates, which are their neighbours and then noise words, D: width.

    score = centre · candidate + the centre's bias + the candidate's bias
    loss  = -log sigmoid(score) for a neighbour, and -log sigmoid(-score) for a noise word

word2vec keeps one table for centres and another for candidates. One table for both learns as much
in half the time, and moving only the centres is enough, as every word gets its turn as one.

A row is a vector, its bias and a constant. A candidate has the last two swapped, so that one
product gives a whole score. steps.py looks the rows up, and moves each centre against its gradient.
"""

import math

import numpy as np
from numpy import float32

from lexloom.nn.softmax import CORRECT, LOSS, SEEN
from lexloom.runtime.blas import matmul, matmul_bt
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO, copy, sigmoid

BIAS_SCALE = float32(0.55)  # The constant. Biases learn at its square times the vectors' rate.


@inline
def as_candidate(row: np.ndarray, candidate: np.ndarray) -> None:
    copy(row, candidate)
    candidate[-2], candidate[-1] = row[-1], row[-2]


@kernel
def forward(centres: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> None:
    """centres (B, D + 2), candidates (K, D + 2) -> scores (B, K)"""
    matmul_bt(centres, candidates, scores)


@kernel
def loss(scores: np.ndarray, weights: np.ndarray, chance_score: float, tally: np.ndarray) -> None:
    """weights (B, K) are positive for a neighbour, negative for a noise word, or else zero.

    `chance_score` is the score of a candidate that is as likely beside the centre as anywhere else.
    """
    for centre in range(len(scores)):
        for candidate in range(scores.shape[1]):
            score, weight = float(scores[centre, candidate]), weights[centre, candidate]
            if weight:
                wrong_way = -score if weight > 0 else score
                tally[LOSS] += abs(weight) * (max(wrong_way, 0) + math.log1p(math.exp(-abs(score))))
                # Neighbours and noise words each make up half of the accuracy.
                share = weight if weight > 0 else -weight * math.exp(chance_score)
                tally[CORRECT] += share / 2 * ((score > chance_score) == (weight > 0))
                tally[SEEN] += max(weight, 0)


@kernel
def backward(
    candidates: np.ndarray, scores: np.ndarray, weights: np.ndarray, dcentres: np.ndarray
) -> None:
    """The scores become the loss's gradient, which then goes back to dcentres (B, D + 2)."""
    use_widest_vectors()
    for pair in range(scores.size):
        weight = weights.flat[pair]
        is_neighbour = ONE if weight > ZERO else ZERO
        scores.flat[pair] = abs(weight) * (sigmoid(scores.flat[pair]) - is_neighbour)
    matmul(scores, candidates, dcentres)
