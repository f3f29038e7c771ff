"""The skip-gram kernels beside the float64 reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import skip_gram

from lexloom.models.embedder import network
from lexloom.models.embedder.network import BIAS_SCALE
from lexloom.models.embedder.steps import CENTRES, Shards, SkipGramSettings, Stream, run_steps
from lexloom.runtime.phases import run_phases


def plain(table):
    """Rows as the reference has them."""
    return np.column_stack([table[:, :-2], table[:, -2] * BIAS_SCALE]).astype(float)


def random_table(words, dim):
    table = np.random.default_rng(dim).normal(0, 0.5, (words, dim + 2)).astype("f")
    table[:, -1] = BIAS_SCALE
    return table


def test_the_reference_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    centres, candidates, weights = (random.normal(size=shape) for shape in [(3, 5), (7, 5), (3, 7)])
    gradient = skip_gram(centres, candidates, weights)[1]
    for place in np.ndindex(centres.shape):
        nudge = np.zeros_like(centres)
        nudge[place] = 1e-6
        above, below = (skip_gram(centres + n, candidates, weights)[0] for n in (nudge, -nudge))
        assert (above - below) / 2e-6 == pytest.approx(gradient[place], abs=1e-6)


@pytest.mark.parametrize(("size", "dim"), [(1, 1), (5, 7), (32, 100)])
def test_loss_and_gradient_match_the_reference(size, dim):
    table = random_table(size + 20, dim)
    centres, candidates = table[:size], table[size:, [*range(dim), -1, -2]].copy()
    weights = np.random.default_rng(1).choice([-0.7, 0, 0.4, 1], (size, 20)).astype("f")
    scores, gradient, tally = np.empty_like(weights), np.empty_like(centres), np.zeros(3)
    network.forward(centres, candidates, scores)
    network.loss(scores, weights, 0.0, tally)
    network.backward(candidates, scores, weights, gradient)
    loss, expected = skip_gram(plain(centres), plain(table[size:]), weights)
    assert tally[0] == pytest.approx(loss, rel=1e-5)
    assert_allclose(gradient[:, :-1] / np.r_[np.ones(dim), BIAS_SCALE], expected, atol=2e-5)


@pytest.mark.parametrize("shards", [1, 2, 3])
def test_a_step_moves_each_word_as_the_reference_does(shards):
    # One block of centres. Word 5 comes three times, 9 is too rare to learn, and -1 ends a line.
    ids = np.array([0, 1, 9, 2, 5, 3, -1, 4, 5, 6, 5, 7, 8, -1], np.int32)
    words, lines = np.array([0, 1, 2, 5, 3, 4, 5, 6, 5, 7, 8]), np.repeat([0, 1], [5, 6])
    assert len(words) <= CENTRES
    table, word_rates = random_table(9, 6), np.linspace(0.5, 1, 9, dtype="f")
    stream = Stream(ids, np.ones(9, "f"), 1000, 1)
    settings = SkipGramSettings(0, 1, 2, 4, np.float32(5), word_rates)
    work, before = Shards.allocate(table, stream, settings, shards), plain(table)
    arguments = table, stream, settings, work, 0, np.array([0.1])
    run_phases(lambda board, thread: run_steps(*arguments, board, thread), shards)

    assert work.words[0, : work.size[0, 0]].tolist() == words.tolist()
    noise = work.candidate_words[0, len(words) : len(words) + 4]
    distance = np.abs(np.subtract.outer(*[np.arange(len(words))] * 2))
    near = np.maximum(3 - distance, 0) * (lines[:, None] == lines) * (words[:, None] != words)
    far = -near.sum(axis=1, keepdims=True) * 5 / 4 * (words[:, None] != noise)
    gradient = skip_gram(before[words], before[np.r_[words, noise]], np.hstack([near, far]))[1]
    gradient[:, -1] *= BIAS_SCALE**2
    rates = 0.1 * np.minimum(word_rates[words], 2 / np.bincount(words)[words])
    np.subtract.at(before, words, rates[:, None] * gradient)
    assert_allclose(plain(table), before, atol=1e-5)
    assert (table[:, -1] == BIAS_SCALE).all()
