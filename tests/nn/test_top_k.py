import numpy as np

from lexloom.nn.top_k import top_k


def test_it_is_a_stable_sort_of_the_scores_that_are_not_negative():
    random = np.random.default_rng(0)
    for _ in range(500):
        scores = random.integers(-3, 9, random.integers(40)).astype(float)
        ids = np.empty(random.integers(1, 45), np.int32)
        order = np.argsort(-scores, kind="stable")
        expected = order[scores[order] >= 0][: len(ids)]
        assert ids[: top_k(scores, ids)].tolist() == expected.tolist()
