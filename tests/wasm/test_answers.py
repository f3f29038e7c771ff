"""An export answers as Python does."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from corpora import sentences, topics
from exports import Wasmtime, assert_agrees, in_node

from lexloom import LanguageModel, TextClassifier, WordVectors, load

SAVED = Path(__file__).parents[1] / "saved_models"


def exported(model, folder):
    model.export(folder / "model.mjs")
    return partial(in_node, folder / "model.mjs")


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(SAVED)) for path in SAVED.rglob("*.lexloom"))
)
def test_saved_models_of_every_format(name, tmp_path):
    model = load(SAVED / name)
    assert_agrees(model, exported(model, tmp_path))


def vectors_for(texts):
    words = [*sorted({word for text in texts for word in text.split()}), "extra"]
    return WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 24)))


def catalogue():
    labels = list(range(600)) * 3
    return [f"item{label} shelf{label % 7} {at % 5}" for at, label in enumerate(labels)], labels


@pytest.mark.parametrize(
    ("data", "options", "pretrained", "parts"),
    [
        (topics(90), {"pooling": "mean", "max_tokens": 3}, False, {"table", "output"}),
        (topics(90), {"tokenizer": "whitespace"}, True, {"evidence"}),
        (catalogue(), {}, False, {"sparse_values"}),
        (catalogue(), {}, True, {"sparse_values", "table", "output"}),
    ],
    ids=["output layer", "pretrained", "sparse", "sparse and pretrained"],
)
def test_classifiers_of_every_layout(data, options, pretrained, parts, tmp_path):
    vectors = vectors_for(data[0]) if pretrained else None
    model = TextClassifier(epochs=2, pretrained=vectors, **options).fit(*data)
    assert parts <= model._export()[1].keys()
    assert_agrees(model, exported(model, tmp_path), 30)


def test_a_multi_label_model_may_give_no_label(tmp_path):
    texts, labels = topics(300)
    model = TextClassifier().fit(texts, [[] if label == "food" else [label] for label in labels])
    assert [] in model.predict(texts)
    assert_agrees(model, exported(model, tmp_path))


def test_rare_words_and_ngrams_are_withheld(tmp_path):
    rows = np.random.default_rng(0).integers(100, size=(600, 6))
    lines = [*(" ".join(f"w{word}" for word in row) for row in rows), *sentences(100)]
    model = LanguageModel(ngrams=4, word_classes=5, epochs=2, valid_fraction=0)
    model.fit([*lines, *["w1 zelda quimby"] * 2])
    answer = exported(model, tmp_path)
    assert_agrees(model, answer)
    everything, completed = answer([("suggest", "w1", 10**12), ("suggest", "w1", 5, "zel")])
    assert "zelda" in model.vocabulary_ and "zelda" not in dict(everything) and completed == []
    assert dict(everything) == pytest.approx(dict(model.suggest("w1", 10**6)), abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (['"];throw 1//</script>', "BASE64_MODULE\u2028`${a}`\\"],) * 2,
        ([False, True],) * 2,
        ([1, 2**53 + 1], ["1", "9007199254740993"]),
    ],
    ids=["code", "booleans", "too large for JavaScript"],
)
def test_labels_come_back_as_data(labels, expected, tmp_path):
    texts, names = topics(60, labels=2)
    model = TextClassifier().fit(texts, [labels[name == "food"] for name in names])
    found = exported(model, tmp_path)([("labels",), ("predict", texts[names.index("food")])])
    assert repr(found) == repr([expected, expected[1]])
    assert "</script" not in (tmp_path / "model.mjs").read_text("utf-8")


def test_a_regressor_gives_its_number_in_both_hosts(rating_model, tmp_path):
    assert_agrees(rating_model, exported(rating_model, tmp_path))
    rating_model.export(tmp_path / "model.wasm")
    _, values = Wasmtime(tmp_path / "model.wasm").call("predict", b"warm soup", 9)
    assert values == pytest.approx(rating_model.predict(["warm soup"]))
