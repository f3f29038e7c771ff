"""What a host sees: the bare module's interface, its limits, and the files."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from exports import AWKWARD, Wasmtime, agrees, in_node
from fasttext_files import trained
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, load
from lexloom.cli.main import main
from lexloom.text.encoding import encode
from lexloom.wasm.program import MAX_BYTES, NOT_UTF8, OUT_OF_RANGE, TOO_LONG

SAVED = Path(__file__).parents[1] / "saved_models/format_2"
CLASSIFIER, PREDICTOR, EMBEDDER = NAMES = "classifier", "word_classes", "embedder"


@pytest.fixture(scope="module")
def models():
    return {name: load(SAVED / f"{name}.lexloom") for name in NAMES}


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, model in models.items():
        model.export(folder / f"{name}.wasm")
    for name in CLASSIFIER, PREDICTOR:
        models[name].export(folder / f"{name}.mjs")
    return folder


def test_wasmtime_answers_as_python_does(models, folder):
    classifier, predictor, embedder = (Wasmtime(folder / f"{name}.wasm") for name in NAMES)
    for text in AWKWARD:
        given = encode(text), len(encode(text))
        ids, values = classifier.call("classify", *given, 2)
        found = [(classifier.info["labels"][at], p) for at, p in zip(ids, values, strict=True)]
        assert agrees(found, models[CLASSIFIER].classify(text, 2))
        ids, values = predictor.call("suggest", given[0] + b"T", given[1], 1, 3)
        found = [(predictor.info["words"][at], p) for at, p in zip(ids, values, strict=True)]
        assert agrees(found, models[PREDICTOR].suggest(text, 3, "T"))
        vector = embedder.call("embed", *given)[1]
        assert_allclose(vector, models[EMBEDDER].embed([text])[0], atol=1e-5)


def test_wrong_numbers_from_a_host_get_error_codes(models, folder):
    classifier, predictor, embedder = (Wasmtime(folder / f"{name}.wasm") for name in NAMES)
    for size in -1, -(2**31), MAX_BYTES + 1, 2**31 - 1:
        assert classifier.call("probabilities", b"", size) == TOO_LONG
        assert embedder.call("embed", b"", size) == TOO_LONG
        assert predictor.call("suggest", b"", size, 0, 1) == TOO_LONG
        assert predictor.call("suggest", b"", 0, size, 1) == TOO_LONG
    assert predictor.call("suggest", b"", MAX_BYTES, 1, 1) == TOO_LONG
    assert predictor.call("suggest", "é".encode(), 1, 1, 1) == NOT_UTF8
    assert predictor.call("suggest", b"a\xff", 1, 1, 1) == NOT_UTF8
    for k in 0, -1:
        assert classifier.call("classify", b"a", 1, k) == OUT_OF_RANGE
        assert predictor.call("suggest", b"a", 1, 0, k) == OUT_OF_RANGE
    for threshold in -0.5, 1.5, np.nan:
        assert classifier.call("predict", b"a", 1, threshold) == OUT_OF_RANGE
    ids, _ = classifier.call("classify", b"a", 1, 2**31 - 1)
    assert sorted(ids) == list(range(len(models[CLASSIFIER].classes_)))


def test_bytes_are_refused_exactly_where_python_cannot_decode_them(folder):
    host, chance = Wasmtime(folder / "classifier.wasm"), random.Random(0)
    edges = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 ed ef f0 f4 f5 ff")
    for _ in range(5000):
        data = bytes([chance.choice(edges), *chance.choices(edges[:9], k=chance.randrange(5))])
        refused = isinstance(host.call("probabilities", data, len(data)), int)
        try:
            data.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            assert refused, data
        else:
            assert not refused, data


@pytest.mark.parametrize("unit", ["!", "a ", "z", "ǰ", "ᾷ", "雨", "😀", "the rain "])
def test_the_longest_text_is_answered_and_harms_nothing(unit, models, folder):
    host, text = Wasmtime(folder / "classifier.wasm"), unit * (MAX_BYTES // len(encode(unit)))
    before = host.call("probabilities", b"warm cheese", 11)[1]
    found = host.call("probabilities", encode(text), len(encode(text)))[1]
    assert_allclose(found, models[CLASSIFIER].predict_proba([text])[0], atol=1e-4)
    assert_array_equal(host.call("probabilities", b"warm cheese", 11)[1], before)


def test_javascript_names_what_is_wrong(folder):
    calls = {
        ("classify", "a" * (MAX_BYTES + 1)): "RangeError: The text is over the limit of 250000",
        ("classify", "é" * MAX_BYTES): "over the limit",
        ("classify", "a" * (MAX_BYTES - 2) + "\ud800"): "over the limit",
        ("classify", None): "TypeError: The text is of type object",
        ("classify", "a", 0): "k must be",
        ("classify", "a", 1.5): "k must be",
        ("predict", "a", -1): "threshold must be",
        ("predict", "a", "0.5"): 'threshold must be a number from 0 to 1, not "0.5"',
        ("predict", "a", 0, ("a",)): "With map",
    }
    *errors, last = in_node(folder / "classifier.mjs", [*calls, ("classify", "a" * MAX_BYTES)])
    assert all(part in error for part, error in zip(calls.values(), errors, strict=True)), errors
    assert len(last) == 1
    [error] = in_node(folder / f"{PREDICTOR}.mjs", [("suggest", "a" * MAX_BYTES, 5, "b")])
    assert "over the limit" in error


def test_another_process_with_no_cache_writes_the_same_bytes(folder, tmp_path):
    """So no stray memory gets into a file, and the user's settings for Numba do no harm."""
    (tmp_path / "file").touch()
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "file/cache"), "NUMBA_BOUNDSCHECK": "1"}
    settings["PYTHONHASHSEED"] = "5"  # Under this one, Numba orders a loop's variables otherwise.
    command = ["export", SAVED / "classifier.lexloom", "-o", tmp_path / "model.wasm"]
    subprocess.run(
        [sys.executable, "-m", "lexloom", *command], env=os.environ | settings, check=True
    )
    assert (tmp_path / "model.wasm").read_bytes() == (folder / "classifier.wasm").read_bytes()


def test_a_warm_cache_needs_no_other_process(models, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "")
    models[EMBEDDER].export(tmp_path / "model.wasm")
    assert (tmp_path / "model.wasm").read_bytes() == (folder / "embedder.wasm").read_bytes()


def test_refusals(models, tmp_path):
    with pytest.raises(LexloomError, match=r"must end in \.mjs or \.wasm"):
        models[CLASSIFIER].export(tmp_path / "model.js")
    for kind in TextClassifier, LanguageModel, TextEmbedder:
        with pytest.raises(LexloomError, match="not trained yet"):
            kind().export(tmp_path / "model.mjs")
    command = ["export", str(SAVED / "classifier.lexloom"), "-o", str(tmp_path / "model.wasm")]
    assert "are for word vectors" in CliRunner().invoke(main, [*command, "--limit", "5"]).stderr
    with pytest.raises(LexloomError, match="lexloom trained, but this is a fastText model"):
        load(trained("skip-gram")[1]).export(tmp_path / "model.mjs")
    assert not list(tmp_path.iterdir())
