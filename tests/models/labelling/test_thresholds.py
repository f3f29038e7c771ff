import numpy as np
import pytest
from corpora import tagged, topics

from lexloom import LexloomError
from lexloom.models.labelling.thresholds import (
    UNREACHABLE,
    coverage_curve,
    possible_answers,
    threshold_to_save,
)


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


def test_one_label_gets_a_threshold_of_its_own(topic_model):
    texts, labels = topics(900, seed=1)
    texts, labels = [*texts, *["rain frost bread"] * 30], [*labels, *["food"] * 30]
    column, given = topic_model.label_index("weather"), np.array(labels) == "weather"
    probabilities = topic_model.predict_proba(texts)[:, column]
    overall = topic_model.evaluate(texts, labels, precision=0.95)
    assert given[probabilities >= overall.threshold].mean() < 0.92
    own = topic_model.evaluate(texts, labels, precision=0.95, label="weather")
    kept = probabilities >= own.threshold
    assert given[kept].mean() > 0.95 and kept.mean() == own.coverage > 0.3
    assert (own.label, own.accuracy) == ("weather", overall.accuracy)


def test_a_label_among_several_counts_where_it_is_not_the_likeliest(tag_model):
    texts, labels = tagged(300, seed=1)
    scores = tag_model.evaluate(texts, labels, precision=0.95, label="food")
    assert scores.coverage >= np.mean(["food" in row for row in labels])


def test_a_label_must_be_the_models_and_come_with_a_precision(topic_model):
    with pytest.raises(LexloomError, match="no label 'fod'"):
        topic_model.evaluate(*topics(10), precision=0.9, label="fod")
    with pytest.raises(LexloomError, match="needs precision"):
        topic_model.evaluate(*topics(10), label="food")
    absent = topic_model.evaluate(*topics(200, labels=2), precision=0.9, label="weather")
    assert (absent.threshold, absent.coverage) == (None, 0)


@pytest.mark.parametrize("size", [1000, 5000])
def test_a_saved_threshold_keeps_its_promise_nine_times_in_ten(size):
    random, saved = np.random.default_rng(0), []
    for _ in range(200):
        confidence = random.uniform(0.5, 1, size)
        answers = confidence, random.random(size) < confidence, confidence
        saved.append(threshold_to_save([answers], 0.9))
    # From 0.8 up, 90% of the answers are right.
    assert np.mean(np.array(saved) < 0.8) < 0.05 and np.median(saved) < 0.9


def test_a_model_that_is_just_short_at_every_threshold_is_seldom_promised():
    random, confidence = np.random.default_rng(0), np.linspace(0.5, 1, 3000)
    draws = ([(confidence, random.random(3000) < 0.94, confidence)] for _ in range(200))
    assert np.mean([threshold_to_save(one, 0.95) != UNREACHABLE for one in draws]) < 0.1


def test_of_several_labels_each_is_an_answer():
    probabilities, truth = np.array([[0.9, 0.6, 0.01]]), np.array([[True, False, False]])
    assert possible_answers(probabilities, truth, True)[1].tolist() == [True, False]
    assert possible_answers(probabilities, truth, False)[1].tolist() == [True]
