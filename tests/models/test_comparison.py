import numpy as np
import pytest
from corpora import tagged, topics
from scipy.stats import binomtest, ttest_rel

from lexloom import LexloomError, TextClassifier, TextRegressor, compare


@pytest.fixture(scope="module")
def two_topics():
    return TextClassifier().fit(*topics(60, labels=2))


def test_a_new_label_fixes_its_texts(two_topics, topic_model):
    texts, labels = topics(30, seed=1)
    texts, labels = [*texts, "rain frost goal"], [*labels, "sport"]
    change = compare(two_topics, topic_model, iter(texts), iter(labels))
    assert (change.fixed, change.broken) == ([*range(2, 30, 3)], [30])
    assert change.p_value == pytest.approx(binomtest(10, 11).pvalue)
    assert change.old == two_topics.evaluate(texts, labels)
    assert change.new == topic_model.evaluate(texts, labels)
    assert list(change.per_label) == ["sport", "food", "weather"]
    assert change.per_label["weather"] == {"fixed": 10, "broken": 0, "support": 10}
    back = compare(topic_model, two_topics, texts, labels)
    assert (back.fixed, back.broken, back.p_value) == (change.broken, change.fixed, change.p_value)


def test_labels_agree_by_their_text():
    texts, names = topics(60)
    numbers = np.unique(names, return_inverse=True)[1].tolist()
    old, new = (TextClassifier().fit(texts, one) for one in (numbers, list(map(str, numbers))))
    change = compare(old, new, texts, numbers)
    assert (change.fixed, change.broken, change.p_value) == ([], [], 1)
    assert list(change.per_label) == [0, 1, 2] and change.new.accuracy == 1


def test_with_several_labels_the_whole_set_must_be_right(topic_model, tag_model):
    texts, labels = tagged(60, seed=1)
    change = compare(topic_model, tag_model, texts, labels)
    whole = [
        sorted(one) == true for one, true in zip(tag_model.predict(texts), labels, strict=True)
    ]
    assert change.fixed == [at for at in range(60) if len(labels[at]) == 2 and whole[at]] != []
    assert sum(row["fixed"] for row in change.per_label.values()) == 2 * len(change.fixed)


def test_labels_may_be_an_indicator_matrix():
    model = TextClassifier().fit(topics(60)[0], np.tile(np.eye(3, dtype=int), (20, 1)))
    change = compare(model, model, topics(2)[0], np.eye(3)[:2])
    assert [row["support"] for row in change.per_label.values()] == [1, 1, 0]


def test_regressors_are_compared_by_their_errors():
    texts, labels = topics(60)
    numbers = np.array(list(map(len, labels))) + np.random.default_rng(0).normal(size=60)
    old, new = (TextRegressor().fit(texts[:size], numbers[:size]) for size in (20, 30))
    texts, numbers = texts[30:], numbers[30:]
    before, after = ((model.predict(texts) - numbers) ** 2 for model in (old, new))
    change = compare(old, new, texts, iter(numbers))
    assert change.p_value == pytest.approx(ttest_rel(before, after).pvalue)
    assert change.fixed == np.flatnonzero(after < before).tolist()
    assert change.new == new.evaluate(texts, numbers)
    same = compare(old, old, texts, numbers)
    assert (same.fixed, same.broken, same.p_value) == ([], [], 1)


def test_bad_input_is_refused(two_topics, topic_model, grammar_model):
    with pytest.raises(LexloomError, match="nothing in common"):
        compare(topic_model, two_topics, ["rain"], ["weather"])
    with pytest.raises(LexloomError, match="old is a language model"):
        compare(grammar_model, topic_model, ["rain"], ["weather"])
    with pytest.raises(LexloomError, match="empty"):
        compare(topic_model, topic_model, [], [])
