import numpy as np
import pytest
from corpora import topics

from lexloom import LexloomError
from lexloom.models.labelling.thresholds import coverage_curve


def test_a_threshold_keeps_its_promise_on_new_texts():
    random, kept = np.random.default_rng(0), []
    for _ in range(200):
        confidence = random.uniform(0.5, 1, 400)
        curve = coverage_curve(confidence, random.random(400) < confidence, np.ones(400, bool))
        if threshold := curve.point_for(0.9)[0]:
            kept.append((threshold + 1) / 2)
    assert len(kept) > 150 and 0.9 < np.mean(kept) < 0.95


def test_ties_stay_together_and_texts_that_cannot_be_judged_are_never_answered():
    right, has_features = np.array([1, 1, 0, 1, 1], bool), np.array([0, 1, 1, 1, 1], bool)
    curve = coverage_curve(np.array([1, 0.9, 0.9, 0.95, 0.5]), right, has_features)
    assert curve.threshold.tolist() == [0.95, 0.9, 0.5]
    assert curve.coverage.tolist() == [0.2, 0.6, 0.8]
    assert curve.precision.tolist() == [1, 2 / 3, 3 / 4]


def test_predict_answers_the_share_that_evaluate_names(topic_model):
    texts, labels = topics(200, seed=1)
    texts, labels = [*texts, *["the bread goal"] * 40], [*labels, *["out of scope"] * 40]
    scores = topic_model.evaluate(texts, labels, precision=0.95)
    answers = topic_model.predict(texts, threshold=scores.threshold)
    assert np.mean(answers != None) == scores.coverage > 0.7  # noqa: E711
    assert np.sum(answers == np.array(labels, object)) >= 0.95 * scores.coverage * 240


def test_a_few_right_answers_prove_no_threshold(topic_model):
    scores = topic_model.evaluate(*topics(10, seed=1), precision=0.95)
    assert (scores.accuracy, scores.threshold, scores.coverage) == (1, None, 0)
    with pytest.raises(LexloomError, match="precision"):
        topic_model.evaluate(*topics(10), precision=95)
