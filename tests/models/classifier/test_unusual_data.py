"""Odd rows, texts with no label, thousands of labels, and what only one text holds."""

import random

import numpy as np
import pytest
from corpora import topics
from model_files import put_together, saved_bytes, take_apart
from numpy.testing import assert_array_equal

from lexloom import LexloomError, TextClassifier, WordVectors, load


@pytest.mark.parametrize("odd", ["rain 雨 " * 200_000, "ab" * 500_000], ids=["words", "one word"])
def test_one_huge_row_changes_no_setting(odd):
    texts, labels = topics(4000)
    plain, model = (
        TextClassifier().fit([*texts, last], [*labels, "food"]) for last in ("bread", odd)
    )
    assert model.options_ == plain.options_
    assert model.info()["features"] < plain.info()["features"] + 30
    assert model.score(*topics(200, seed=1)) == plain.score(*topics(200, seed=1))


@pytest.mark.parametrize("names", [["food"], ["food", "sport"]], ids=["one label", "two"])
def test_having_no_label_is_learned_and_predicted(names):
    def data(count, seed):
        texts, labels = topics(count, seed)
        return texts, [[label] if label in names else [] for label in labels]

    texts, labels = data(90, 1)
    model = load(saved_bytes(TextClassifier().fit(*data(300, 0))))
    assert model.predict([*texts, ""]) == [*labels, []]
    scores = model.evaluate(texts, labels)
    assert scores.accuracy == scores.precision_at_1 == scores.micro_f1 == 1
    assert model.history_[-1]["valid_accuracy"] == 1 and model.history_[-1]["accuracy"] > 0.95
    total = sum(share for _, share in model.explain("goal", "food")) + model.baseline("food")
    assert 1 / (1 + np.exp(-total)) == pytest.approx(model.predict_proba(["goal"])[0, 0], abs=1e-4)


def test_one_text_without_a_label_does_not_stop_the_model_from_guessing():
    texts, labels = topics(1000)
    model = TextClassifier().fit([*texts, "hello"], [*([label] for label in labels), []])
    assert all(model.predict(["bread goal rain", "the"]))


def catalogue(count, seed):
    """A text has two of its label's three own words, and four common ones."""
    chance, labels = random.Random(seed), list(range(600)) * count
    own = ([f"item{label}{part}" for part in chance.sample("abc", 2)] for label in labels)
    return [" ".join(words + chance.sample("qrstuvwxyz", 4)) for words in own], labels


@pytest.fixture(scope="module")
def wide():
    return TextClassifier(epochs=3).fit(*catalogue(5, 0))


def test_very_many_labels_are_learned_without_a_number_for_each_feature_and_label(wide):
    texts, labels = catalogue(1, 1)
    assert wide.score(texts, labels) > 0.97
    assert wide.info()["parameters"] < 20 * wide.info()["features"]
    assert_array_equal(load(saved_bytes(wide)).predict_proba(texts), wide.predict_proba(texts))
    assert load(saved_bytes(wide, quantize=True)).score(texts, labels) > 0.97


def test_a_model_of_very_many_labels_has_explanations_and_vectors(wide):
    logs = np.log(wide.predict_proba(["item7a item9x q"])[0].astype(float))
    total = sum(share for _, share in wide.explain("item7a item9x q", 7)) + wide.baseline(7)
    assert total == pytest.approx(logs[7] - logs.mean(), rel=1e-3)
    assert wide.top_features(123, 1)[0][0].startswith("item123")
    assert wide.vectors.most_similar("item123a", k=1)[0][0].startswith("item123")
    assert wide.embed(["item7a"]).shape == (1, wide.vectors.dim)


def test_very_many_labels_take_pretrained_vectors():
    names = [f"item{label}{part}" for label in range(600) for part in "abcd"]
    rows = np.random.default_rng(0).normal(size=(600, 24)).repeat(4, axis=0)
    model = TextClassifier(pretrained=WordVectors(names, rows), subwords=False, epochs=3)
    model = load(saved_bytes(model.fit(*catalogue(5, 0))))
    assert model.score(names[3::4], range(600)) > 0.9


@pytest.mark.parametrize(("array", "value"), [("sparse_labels", 600), ("sparse_offsets", -1)])
def test_sparse_evidence_that_is_out_of_range_is_refused(wide, array, value):
    header, arrays = take_apart(saved_bytes(wide))
    arrays[array] = wide._export()[1][array].copy()
    arrays[array][1] = value
    del header["packed"][array]
    with pytest.raises(LexloomError, match="out of range"):
        load(put_together(header, arrays))


def test_feature_lists_leave_out_what_one_or_two_texts_of_a_large_set_hold():
    texts, labels = topics(600)
    private = ["bread cheese 4111222233334444 goal goal goal racket thunder"] * 2
    model = load(saved_bytes(TextClassifier(ngrams=3).fit(texts + private, [*labels, "x", "x"])))
    listed = dict(model.top_features("x", k=10**6))
    assert "bread" in listed and "goal goal goal" not in listed
    assert not any("4111" in feature for feature in listed)
