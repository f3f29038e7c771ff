"""What Python callers may pass as texts and labels."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from corpora import BASE
from model_files import saved_bytes

from lexloom import LanguageModel, LexloomError, TextClassifier
from lexloom.models.labelling.labels import read_labels
from lexloom.models.regressor.scores import read_scores
from lexloom.text import inputs

COLUMNS = {
    "tuple": tuple,
    "generator": lambda values: (value for value in values),
    "numpy": np.array,
    "numpy objects": lambda values: np.array(values, object),
    "numpy scalars": lambda values: list(np.array(values)),
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas categories": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:3], values[3:]]),
}
USES = {
    "classifier fit": lambda _, __, texts: TextClassifier().fit(texts, ["a", "b", "a"]),
    "classifier valid": lambda _, __, texts: TextClassifier().fit(*BASE, (texts, list("aba"))),
    "predict": lambda classifier, _, texts: classifier.predict(texts),
    "embed": lambda classifier, _, texts: classifier.embed(texts),
    "classifier evaluate": lambda classifier, _, texts: classifier.evaluate(texts, ["food"] * 3),
    "language model fit": lambda _, __, texts: LanguageModel().fit(texts),
    "language model valid": lambda _, __, texts: LanguageModel().fit(BASE[0], texts),
    "perplexity": lambda _, model, texts: model.perplexity(texts),
    "language model evaluate": lambda _, model, texts: model.evaluate(texts),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_any_kind_of_column_gives_what_a_list_gives(column):
    texts, labels = BASE
    classifier = TextClassifier().fit(column(texts), column(labels), None, column([1, 2] * 20))
    assert saved_bytes(classifier) == saved_bytes(TextClassifier().fit(*BASE, None, [1, 2] * 20))
    assert classifier.predict(column(texts)).tolist() == labels
    assert classifier.score(column(texts), column(labels)) == 1
    model = LanguageModel(epochs=1).fit(column(texts), column(texts))
    assert saved_bytes(model) == saved_bytes(LanguageModel(epochs=1).fit(texts, texts))
    # All but a list is read in batches, and BLAS rounds a row by its place in its batch.
    assert model.perplexity(column(texts)) == pytest.approx(model.perplexity(texts), rel=2e-7)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_wrong_list_of_texts_is_refused_by_name_and_position(use, topic_model, grammar_model):
    for texts, message in [
        ("red apple", "one str|must be a pair"),
        (Path("train.txt"), "read_dataset"),
        (["red", None, "sky"], r"\[1\] is None"),
        (["red", "sky", float("nan")], r"\[2\] is nan"),
        (pd.Series(["red", None, "sky"]), r"\[1\] is"),
        ([b"red", "a", "b"], r"\[0\].*bytes"),
        ([["red"], ["a"], ["b"]], r"\[0\].*list"),
        (pd.DataFrame({"text": ["a", "b", "c"]}), "one column"),
        ({"a", "b", "c"}, "set"),
        (7, "int"),
    ]:
        with pytest.raises(LexloomError, match=message):
            use(topic_model, grammar_model, texts)


@pytest.mark.parametrize("value", ["red apple", 5])
def test_an_array_of_no_dimensions_is_not_a_list(value, topic_model):
    with pytest.raises(LexloomError, match="list"):
        topic_model.predict(np.array(value))


def test_the_position_counts_from_the_start_of_a_long_generator(grammar_model):
    with pytest.raises(LexloomError, match=r"texts\[5000\]"):
        grammar_model.evaluate(None if at == 5000 else "he" for at in range(6000))


def test_a_text_past_the_limit_is_refused_but_many_short_ones_are_not(topic_model, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_RECORD_LENGTH", 100)
    assert len(topic_model.predict(["a" * 100] * 3)) == 3
    with pytest.raises(LexloomError, match=r"texts\[1\] has 101 characters"):
        topic_model.predict(["a", "a" * 101])


@pytest.fixture
def two_at_a_time(monkeypatch):
    monkeypatch.setattr(inputs, "_BLOCK_VALUES", 2)


@pytest.mark.parametrize(
    "labels",
    [
        ["z", "y", "z", "b", "a"],
        ["z", "y", [], [], ["b", "a", "b"]],
        [[0, 1], [1, 0], [1, 1], [0, 0], [0, 1]],
        [[0, 1], [1, 0], [2, 1], [0], []],  # Only its first block looks like an indicator matrix.
    ],
)
def test_labels_read_in_blocks_are_those_read_at_once(labels, request):
    whole = read_labels(labels, 5)
    request.getfixturevalue("two_at_a_time")
    np.testing.assert_equal(astuple(read_labels(iter(labels), 5)), astuple(whole))


def test_scores_read_in_blocks_keep_their_order(two_at_a_time):
    assert read_scores(iter([3, 0.5, np.float32(2), -1, 4]), 5).tolist() == [3, 0.5, 2, -1, 4]


@pytest.mark.parametrize(
    ("read", "values", "message"),
    [
        (read_labels, ["a", "b", "a", None, "b"], r"labels\[3\]"),
        (read_labels, [["a", "b"], [], ["a", "b"], ["b", 0.5], []], r"labels\[3\]"),
        (read_labels, ["a", "b", 1, 2, 3], "mix int and str"),
        (read_labels, [1, 0, True, False, True], "mix bool and int"),
        (read_labels, ["a", "b"] * 3, "5 texts but 6 labels"),
        (read_scores, [1, 2, 3, np.nan, 5], r"scores\[3\]"),
        (read_scores, [1, 2, 3, 4, "five"], r"scores\[4\]"),
    ],
)
def test_a_fault_in_a_later_block_is_found_and_placed(read, values, message, two_at_a_time):
    with pytest.raises(LexloomError, match=message):
        read(iter(values), 5)
