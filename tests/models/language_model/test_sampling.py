import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import random_bits

from lexloom.models.language_model.output import Sampler, choose_candidates

ZIPF = 3000 // np.arange(1, 201)
COUNTS = {
    "commonest first": ZIPF,
    "any order": np.random.default_rng(0).permutation(ZIPF),
    "unused words": np.r_[ZIPF[:20], np.zeros(180, int)],
    "one more than the sample": ZIPF[:41],
}


@pytest.mark.parametrize("counts", COUNTS.values(), ids=COUNTS)
@pytest.mark.parametrize("targets_a_step", [0, 16])
def test_each_word_is_scored_as_often_as_the_sampler_claims(counts, targets_a_step):
    sampler, draws = Sampler.of_counts(counts, 40, targets_a_step), 2000
    random = np.random.default_rng(0)
    all_targets = random.choice(len(counts), (draws, targets_a_step), p=counts / counts.sum())
    column_of = random.integers(1000, size=len(counts), dtype=np.int32)
    words, seen = np.empty(len(counts), np.int32), np.zeros(len(counts))
    for step, targets in enumerate(all_targets):
        columns, key = targets.astype(np.int32), np.uint64(random_bits(0, step))
        chosen = words[: choose_candidates(sampler, key, columns, column_of, words)]
        assert len(set(chosen.tolist())) == len(chosen) <= 41 + targets_a_step
        assert (chosen[columns] == targets).all()
        seen[chosen] += 1
    claimed = np.exp(sampler.log_probability.astype(float))
    noise = np.sqrt(claimed * (1 - claimed) / draws)
    assert (np.abs(seen / draws - claimed) <= 4.5 * noise + 1e-6).all()
    assert (claimed > 0).all()
    if not targets_a_step:
        assert claimed.sum() == pytest.approx(40, rel=1e-4)


def test_a_vocabulary_no_larger_than_the_sample_gets_the_full_softmax():
    sampler = Sampler.of_counts(ZIPF[:40], 40, 16)
    words, targets = np.empty(40, np.int32), np.array([39, 0, 39], np.int32)
    assert choose_candidates(sampler, np.uint64(1), targets, np.zeros(40, np.int32), words) == 40
    assert words.tolist() == list(range(40))
    assert targets.tolist() == [39, 0, 39]
    assert_allclose(sampler.log_probability, 0)
