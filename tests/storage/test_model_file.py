import copy
import io
import json
import random
import tracemalloc
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from corpora import SCALE
from model_files import put_together, take_apart
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LexloomError, TextClassifier, TextEmbedder, TextRegressor, WordVectors, load
from lexloom.options import Options, checked, option
from lexloom.storage.loading import read_info
from lexloom.storage.model_file import FORMAT_VERSION, read_model, write_model

# tools/write_saved_models.py writes these.
SAVED = Path(__file__).parents[1] / "saved_models"
NAMES = sorted(str(path.relative_to(SAVED).with_suffix("")) for path in SAVED.rglob("*.lexloom"))
TEXTS = ["warm bread , please", "goals 下雨 zzz", ""]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lexloom"


def parts(name):
    """A saved model's header and arrays, with none of them packed."""
    with read_model(SAVED / f"{name}.lexloom") as file:
        arrays = dict(file.stored)
        for array, recipe in file.header["packed"].items():
            dtype = np.float32 if "largest" in recipe else np.dtype(recipe["dtype"]).type
            arrays[array] = file.array(array, dtype, *recipe["shape"])
    return file.header | {"packed": {}}, arrays


def load_forged(path, header, arrays):
    path.write_bytes(put_together(header, arrays))
    return load(path)


def use(model):
    """Call on every part of a model, and return its probabilities."""
    model.info(), model._repr_html_(), model.vectors
    if isinstance(model, TextEmbedder):
        model.vectors.lookup(["warmest"])
        return model.embed(TEXTS) ** 2
    if isinstance(model, TextRegressor):
        model.explain(TEXTS[1])
        return np.tanh(model.predict(TEXTS)) ** 2
    if isinstance(model, TextClassifier):
        model.predict(TEXTS), model.embed(TEXTS), model.explain(TEXTS[1])
        model.top_features(model.classes_[0])
        return model.predict_proba(TEXTS)
    model.generate("warm", seed=0), model.suggest("warm")
    return 1 / model.perplexity(TEXTS)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_saved_earlier_still_predicts_the_same(name):
    model = load(path := SAVED / f"{name}.lexloom")
    lines = map(json.loads, path.with_name("expected.jsonl").read_text("utf-8").splitlines())
    expected = [line for line in lines if line["model"] == path.name]
    assert expected
    for line in expected:
        if isinstance(model, TextEmbedder):
            answers = enumerate(model.embed([line["text"]])[0].tolist())
        elif isinstance(model, TextRegressor):
            answers = enumerate(model.predict([line["text"]]).tolist())
        else:
            predict = model.classify if isinstance(model, TextClassifier) else model.suggest
            answers = predict(line["text"], k=2)
        assert dict(answers) == pytest.approx(dict(line["predictions"]), abs=2e-5)


def test_phrases_that_were_saved_earlier_keep_their_places():
    words = load(SAVED / "format_3" / "phrases_8_bit.lexloom").vectors.words
    assert words[19:22] == ["breads", "warm bread", "café and cheese"]
    assert words[25:] == ["下雨了", "warmer breads"]


def test_every_kind_of_model_is_kept_and_its_info_needs_no_loading():
    infos = [read_info(SAVED / f"{name}.lexloom") for name in NAMES]
    kinds = {info["kind"] for info in infos if info["format_version"] == FORMAT_VERSION}
    assert kinds == {"classifier", "embedder", "language_model", "regressor"}
    for name, info in zip(NAMES, infos, strict=True):
        loaded = load(SAVED / f"{name}.lexloom").info()
        assert info.pop("options").items() <= loaded.pop("options").items()
        assert info | {"format_version": FORMAT_VERSION} == loaded


def test_arrays_come_back_exactly_whatever_their_layout(path):
    random = np.random.default_rng(0)
    arrays = {
        "transposed": random.random((3, 5), "f").T,
        "strided": random.random((6, 4), "f")[::2, 1:],
        "ids": random.integers(-1, 300, (400, 3), np.int32).T,
        "large": np.arange(1000) * 2**40,
        "empty": np.zeros((0, 4), "f"),
    }
    write_model(path, {}, arrays)
    with read_model(path) as file:
        loaded = {
            name: file.array(name, one.dtype.type, *one.shape) for name, one in arrays.items()
        }
    for name, values in arrays.items():
        assert_array_equal(loaded[name], values, strict=True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [0, 1e-36, 1, 1e15])
def test_eight_bits_keep_each_number_within_a_hundredth_of_the_largest(path, scale):
    values = np.random.default_rng(0).standard_normal((100, 40), "f") * np.float32(scale)
    write_model(path, {}, {"table": values}, quantized=["table"])
    with read_model(path) as file:
        loaded = file.array("table", np.float32, 100, 40)
    assert_allclose(loaded, values, rtol=0, atol=max(0.01 * np.abs(values).max(), 1e-30))
    assert path.stat().st_size < values.nbytes / 3


@pytest.mark.parametrize("name", ["classifier", "language_model"])
def test_a_thousand_truncations_and_byte_changes_are_all_refused(path, name):
    whole, chance = (SAVED / f"{name}.lexloom").read_bytes(), random.Random(name)
    for trial in range(1000 * SCALE):
        # The first trials walk through the length, the opening and the checksum.
        at = trial // 2 if trial < 260 else chance.randrange(len(whole))
        changed = whole[:at] + bytes([whole[at] ^ chance.randint(1, 255)]) + whole[at + 1 :]
        path.write_bytes(changed if trial % 2 else whole[:at])
        with pytest.raises(LexloomError, match=r"damaged or cut short|not a lexloom model"):
            load(path)


def test_bytes_after_the_end_are_refused(path):
    path.write_bytes((SAVED / "classifier.lexloom").read_bytes() + b"\n")
    with pytest.raises(LexloomError, match="checksum"):
        load(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"<!DOCTYPE html><html>" * 9, safetensors.numpy.save({"table": np.zeros(99)})],
    ids=["empty", "web page", "other safetensors"],
)
def test_another_kind_of_file_is_said_not_to_be_a_model(path, content):
    path.write_bytes(content)
    with pytest.raises(LexloomError, match="is not a lexloom model"):
        load(path)


def test_a_path_that_cannot_be_used_is_refused(path, topic_model):
    for wrong in (path, path.parent, None, 3):
        with pytest.raises(LexloomError, match=r"Cannot read|must be a path"):
            load(wrong)
    for wrong in (path.parent, None):
        with pytest.raises(LexloomError):
            topic_model.save(wrong)


def test_a_newer_format_is_refused_with_advice(path):
    header, arrays = parts("classifier")
    with pytest.raises(LexloomError, match=r"newer format.*Upgrade"):
        load_forged(path, header | {"format_version": FORMAT_VERSION + 1}, arrays)


@pytest.mark.parametrize("name", NAMES)
def test_forging_alone_changes_nothing(path, name):
    original = load(SAVED / f"{name}.lexloom")
    assert_array_equal(use(load_forged(path, *parts(name))), use(original))
    assert WordVectors.load(path).words == original.vectors.words


@pytest.mark.parametrize("name", NAMES)
def test_an_array_that_is_missing_or_has_another_shape_or_type_is_refused(path, name):
    header, arrays = parts(name)
    for array, values in arrays.items():
        wrong = [values[None], values.astype("f" if values.dtype.kind in "iu" else "i")]
        if not array.startswith("shareable"):  # Those are optional.
            wrong += [None]
        if values.size:
            wrong += [values[..., :-1], np.concatenate([values, values], axis=-1)]
        if values.size and values.dtype.kind == "f":
            wrong += [values[:-1], values * np.nan, np.full_like(values, np.inf)]
        for replacement in wrong:
            changed = {**arrays, array: replacement}
            changed = {key: one for key, one in changed.items() if one is not None}
            with pytest.raises(LexloomError, match="not a consistent model"):
                load_forged(path, header, changed)


@pytest.mark.parametrize(
    ("array", "value"),
    [("phrases", -2), ("phrases", 1000), ("subwords", -2), ("subwords", 0x110000)],
)
def test_an_id_out_of_range_is_refused(path, array, value):
    header, arrays = parts("classifier")
    arrays[array][0, 0] = value
    with pytest.raises(LexloomError, match="out of range"):
        load_forged(path, header, arrays)


def places(tree, trail=()):
    """The keys that lead to each value of a header. A list's first item stands for the rest."""
    for key in tree if isinstance(tree, dict) else range(isinstance(tree, list) and bool(tree)):
        yield (*trail, key)
        yield from places(tree[key], (*trail, key))


def changed(header, place, value):
    header = branch = copy.deepcopy(header)
    for key in place[:-1]:
        branch = branch[key]
    branch[place[-1]] = value
    return header


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("classifier", "format_version", "1"),
        ("classifier", "info.kind", "tagger"),
        ("classifier", "info.options.pooling", "max"),
        ("classifier", "info.options.max_tokens", -1),
        ("classifier", "info.best_epoch", 10**6),
        ("classifier", "model.labels", ["a", "b"]),
        ("classifier", "model.labels", ["a", "a", "b"]),
        ("classifier", "model.labels", ["a", 1, "b"]),
        ("classifier", "model.labels", "abc"),
        ("classifier", "model.gain", float("nan")),
        ("classifier", "model.shortest_subword", 0),
        ("two_labels", "model.multi_label", True),
        ("language_model", "info.options.context", 3),
        ("language_model", "info.options.dim", None),
        ("language_model", "info.options.memory", 0),
        ("language_model", "info.options.tied", False),
        ("language_model", "model.predicted_words", 2**40),
        ("language_model", "model.predicted_words", 1),
        ("language_model", "model.left_out_words", float("nan")),
        ("windows", "model.left_out_words", 5),
    ],
    ids=str,
)
def test_a_header_at_odds_with_the_model_is_refused(path, name, place, value):
    header, arrays = parts(name)
    with pytest.raises(LexloomError, match="not a consistent model"):
        load_forged(path, changed(header, place.split("."), value), arrays)


@pytest.mark.parametrize("name", NAMES)
def test_any_header_value_is_refused_or_harmless(path, name):
    header, arrays = take_apart((SAVED / f"{name}.lexloom").read_bytes())
    header["info"] |= {"history": header["info"]["history"][:1], "best_epoch": 1}
    values = [None, True, -1, 0, 1, 3, 2**40, 10**400, 0.5, np.nan, np.inf, "", "x", [], [1], {}]
    trials = [(place, value) for place in places(header) for value in values]
    for place, value in random.Random(0).sample(trials, min(100 * SCALE, len(trials))):
        with suppress(LexloomError):
            chances = use(load_forged(path, changed(header, place, value), arrays))
            assert ((chances >= 0) & (chances <= 1)).all(), (place, value)


@pytest.mark.parametrize(
    ("name", "array", "shape", "content"),
    [
        ("language_model", "table", [2**40, 8], 0),
        ("language_model", "table", [2**26, 8], 64),
        ("language_model", "table", [2**22, 8], 2**25),
        ("classifier", "evidence", [2**40, 3], 0),
        ("classifier", "phrases", [2, 2**40], 0),
        ("classifier", "phrases", [0, 2**40], 0),
        ("classifier", "subwords", [0, 2**22], 0),
    ],
    ids=str,
)
def test_a_claim_of_a_huge_array_is_refused_in_bounded_memory(path, name, array, shape, content):
    header, arrays = parts(name)
    real = arrays[array].dtype.kind == "f"
    recipe = {"largest": 1.0, "dtype": "int8"} if real else {"dtype": "int32"}
    header["packed"] = {array: recipe | {"shape": shape}}
    arrays[array] = np.frombuffer(zlib.compress(bytes(content), 1), np.uint8)
    tracemalloc.start()
    try:
        with pytest.raises(LexloomError, match="not a consistent model"):
            load_forged(path, header, arrays)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_model_loads_from_bytes_and_from_an_open_file():
    path = SAVED / "classifier.lexloom"
    with path.open("rb") as file:
        sources = [path.read_bytes(), bytearray(path.read_bytes()), file]
        assert {load(source).fingerprint() for source in sources} == {load(path).fingerprint()}
        assert not file.closed


def test_wrong_bytes_get_a_short_message():
    content = (SAVED / "classifier.lexloom").read_bytes()
    for wrong in (bytes(10**6), content[:-1], io.StringIO("text"), ["x"] * 10**5):
        with pytest.raises(LexloomError) as refusal:
            load(wrong)
        assert len(str(refusal.value)) < 120


def test_the_library_reads_every_type_of_array_that_is_written(path):
    types = ["uint8", "float16", "float64", "int8", "int32", "float32", "int64", ">f4"]
    arrays = {f"resume/{name}": np.arange(3).astype(name) for name in types}
    write_model(path, {}, arrays)
    for name, values in safetensors.numpy.load_file(path).items():
        assert_array_equal(values, written := arrays.pop(name))
        assert values.dtype.name == written.dtype.name
    assert not arrays


def test_writing_copies_no_array(path):
    table = np.ones(2**22, np.float32)
    tracemalloc.start()
    write_model(path, {}, {"table": table})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 10


def test_an_option_that_a_file_lacks_has_the_value_that_its_declaration_implies():
    @dataclass(kw_only=True)
    class Later(Options):
        classes: int | None = option(int, "", implied=1)
        gated: bool = option(bool, "", True, implied=False)

    assert checked(Later, {"threads": 2}) == {"threads": 2, "classes": 1, "gated": False}


def test_the_info_of_an_unknown_kind_is_refused():
    header, arrays = parts("classifier")
    header["info"]["kind"] = "tagger"
    with pytest.raises(LexloomError, match="its kind is 'tagger'"):
        read_info(put_together(header, arrays))
