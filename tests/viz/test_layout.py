from types import SimpleNamespace

import numpy as np
import pytest
from corpora import tagged, topics

from lexloom import LexloomError, TextClassifier, WordVectors
from lexloom.viz import lay_out, project

RANDOM = WordVectors(map(str, range(40)), np.random.default_rng(0).normal(size=(40, 6)))


def test_a_projection_has_a_row_for_each_chosen_word():
    assert project(RANDOM).shape == (40, 2)
    assert np.array_equal(project(RANDOM, 3), project(RANDOM, ["0", "1", "2"]))


def test_a_model_stands_for_its_vectors_and_the_seed_decides_the_rest():
    assert np.array_equal(project(SimpleNamespace(vectors=RANDOM)), project(RANDOM))
    assert not np.array_equal(project(RANDOM, seed=1), project(RANDOM))


def test_no_cluster_mixes_unrelated_words():
    topics = np.arange(60) % 4
    matrix = np.eye(4)[topics] + np.random.default_rng(0).normal(0, 0.05, (60, 4))
    groups = lay_out(WordVectors(map(str, range(60)), matrix), 60).groups
    assert all(len(set(topics[groups == group])) == 1 for group in groups)


def test_one_column_is_drawn_as_it_is_with_the_strongest_words_of_both_ends():
    evidence = {"the": 0, "good": 3, "bad": -0.5, "fine": 2, "superb": 9, "awful": -1}
    matrix = np.c_[list(evidence.values())]
    layout = lay_out(WordVectors(evidence, matrix, metric="distance", axes=["no", "yes"]), 4)
    assert layout.words == ["awful", "superb", "bad", "good"]
    assert layout.groups.tolist() == [0, 1, 0, 1]
    x, y = layout.coordinates.T
    assert x.tolist() == [-1, 9, -0.5, 3]
    assert y[2] > y[0] and y[3] > y[1]


def test_words_are_grouped_by_the_label_they_favour():
    matrix = [[0, 0, 0], [5, 0, 0], [9, 0, 0], [0, 0, 1], [-1, 2, 0]]
    layout = lay_out(WordVectors("vwxyz", matrix, metric="distance", axes="abc"), 99)
    assert (layout.words, layout.groups.tolist()) == (list("xzywv"), [0, 1, 2, 0, -1])


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        (RANDOM, 0, "at least 1"),
        (RANDOM, -3, "at least 1"),
        (RANDOM, [], "from one word"),
        (RANDOM, "12", "list of words"),
        (RANDOM, ["nope"], "not in the vocabulary"),
        (RANDOM, 40, "to 30, not 40"),
        ("model.lexloom", 5, "needs a model or WordVectors"),
    ],
)
def test_a_bad_request_is_refused(monkeypatch, source, words, message):
    monkeypatch.setattr("lexloom.viz.maps.layout.MAX_WORDS", 30)
    with pytest.raises(LexloomError, match=message):
        lay_out(source, words)


def test_a_rare_word_needs_more_evidence_to_be_chosen():
    matrix = np.zeros((5000, 1))
    matrix[[10, 4000, 4001], 0] = 2, 3, 30
    vectors = WordVectors(map(str, range(5000)), matrix, metric="distance", axes="ab")
    assert lay_out(vectors, 3).words == ["4001", "10", "4000"]


def test_a_classifier_whose_columns_are_not_labels_is_still_coloured_by_label():
    model = TextClassifier(dim=8, pooling="mean", epochs=20, threads=1).fit(*topics(300))
    layout = lay_out(model, ["bread", "goal", "rain"])
    assert [layout.labels[group] for group in layout.groups] == ["food", "sport", "weather"]


@pytest.mark.parametrize("labels", [2, 3])
def test_a_classifiers_word_has_the_label_that_the_model_predicts_for_it(labels):
    texts, names = topics(300, labels=labels)
    # The bias then outweighs the small weights of words that mean nothing.
    model = TextClassifier(threads=1).fit(texts + ["the"] * 300, names + ["sport"] * 300)
    layout = lay_out(model, 100)
    assert [layout.labels[group] for group in layout.groups] == list(model.predict(layout.words))
    assert layout.probabilities == pytest.approx(model.predict_proba(layout.words).max(axis=1))
    if labels == 2:
        assert np.array_equal(layout.coordinates[:, 0] > 0, layout.groups == 1)


def test_a_word_has_no_label_where_a_multi_label_model_predicts_none():
    texts, names = tagged(200)
    model = TextClassifier(threads=1).fit(texts + ["we like that"] * 99, names + [[]] * 99)
    layout = lay_out(model, 100)
    drawn = [[layout.labels[group]] if group >= 0 else [] for group in layout.groups]
    assert drawn == [labels[:1] for labels in model.predict(layout.words)] and [] in drawn
