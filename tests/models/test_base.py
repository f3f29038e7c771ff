"""What holds for both models."""

import copy
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from corpora import BASE, rated, sentences, tagged, topics
from model_files import saved_bytes
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LanguageModel, LexloomError, TextClassifier, TextRegressor, load
from lexloom.models.protocols import Labeller

TEXTS = [*topics(10, seed=1)[0], *sentences(10, seed=1), "", "cheeses 猫"]
SMALL = {"dim": 16, "hidden": 32, "epochs": 2, "batch_size": 96}
KINDS = {
    "language model": (LanguageModel, SMALL, [sentences(100)]),
    "untied": (LanguageModel, SMALL | {"tied": False, "optimizer": "sgd"}, [sentences(100)]),
    "classifier": (TextClassifier, {}, topics(250)),
    "textbook": (TextClassifier, {"pooling": "mean", "epochs": 3}, topics(60, labels=2)),
    "multi-label": (TextClassifier, {"class_weight": {"food": 2}}, tagged(250)),
    "regressor": (TextRegressor, {}, rated(250)),
}
BOTH = pytest.mark.parametrize("kind", ["language model", "classifier"])


def train(kind, **changes):
    model, options, data = KINDS[kind]
    return model(**options | changes).fit(*data)


def outputs(model, texts=TEXTS):
    if isinstance(model, LanguageModel):
        return np.r_[model.perplexity(texts), model.suggest(texts[0])[0][1]]
    if isinstance(model, TextRegressor):
        return model.predict(texts)
    return np.r_[model.predict_proba(texts).ravel(), model.classify(texts[0])[0][1]]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_same_data_seed_and_threads_give_the_same_bytes(kind, threads):
    first, second, other = (train(kind, seed=seed, threads=threads) for seed in (5, 5, 6))
    assert saved_bytes(first) == saved_bytes(second)
    assert saved_bytes(first, quantize=True) == saved_bytes(second, quantize=True)
    assert (outputs(first) != outputs(other)).any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_is_the_one_that_was_saved(kind, tmp_path):
    model, path = train(kind), tmp_path / "model.lexloom"
    model.save(path)
    loaded = load(str(path))
    assert type(loaded) is type(model)
    assert_array_equal(outputs(loaded), outputs(model))
    assert_array_equal(loaded.vectors.matrix, model.vectors.matrix)
    assert loaded.info() == model.info() == json.loads(json.dumps(model.info()))
    assert saved_bytes(loaded) == path.read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_eight_bits_make_a_smaller_file_that_predicts_nearly_the_same(kind, tmp_path):
    model, path = train(kind), tmp_path / "model.lexloom"
    model.save(path, quantize=True)
    assert path.stat().st_size < len(saved_bytes(model))
    assert_allclose(outputs(load(path)), outputs(model), rtol=0.03, atol=0.02)


@BOTH
def test_worked_out_options_are_recorded_and_the_constructors_stay_as_given(kind):
    model = KINDS[kind][0](seed=3)
    given = model.get_params()
    assert model.fit(*KINDS[kind][2]) is model
    assert model.get_params() == given
    assert model.options_.keys() == given.keys()
    assert {name for name, value in model.options_.items() if value is None} <= {
        *("time_limit", "max_vocab", "max_tokens", "class_weight", "precision", "teacher")
    }
    keys = {"kind", "parameters", "vocabulary_size", "format_version", "options"}
    assert keys <= model.info().keys()


@BOTH
def test_fit_starts_afresh_and_a_failed_fit_changes_nothing(kind):
    cls, options, data = KINDS[kind]
    model = cls(**options).fit(*BASE[: len(data)])
    assert "apple" in model.vectors
    assert saved_bytes(model.fit(*data)) == saved_bytes(train(kind))
    assert "sky" not in model.vectors
    with pytest.raises(LexloomError):
        model.fit(*[[]] * len(data))
    assert saved_bytes(model) == saved_bytes(train(kind))


@BOTH
def test_fit_prints_and_writes_nothing_unless_asked(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    train(kind)
    assert (*capfd.readouterr(), *tmp_path.iterdir()) == ("", "")
    cls, options, data = KINDS[kind]
    cls(**options).fit(*data, progress=True)
    printed = capfd.readouterr()
    assert not printed.out and "epoch 2: loss" in printed.err


@BOTH
@pytest.mark.parametrize(
    "options",
    [
        {"dim": 0},
        {"dim": 2.5},
        {"epochs": True},
        {"epochs": "3"},
        {"learning_rate": np.nan},
        {"learning_rate": 0},
        {"dropout": 1},
        {"valid_fraction": 1},
        {"optimizer": "adam"},
        {"tokenizer": None},
        {"lowercase": "no"},
        {"threads": 0},
        {"seed": -1},
        {"time_limit": np.inf},
        {"freeze": True},
        {"pretrained": 3},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(kind, options):
    with pytest.raises(LexloomError, match=next(iter(options))):
        train(kind, **options)


@pytest.mark.parametrize(
    "run",
    [{"epochs": 3}, {"resume": True}, {"checkpoints": True}, {"progress": "yes"}],
    ids=str,
)
def test_a_wrong_argument_of_fit_is_named(run):
    with pytest.raises(LexloomError, match=next(iter(run))):
        TextClassifier().fit(*BASE, **run)


def test_numpy_numbers_serve_as_options():
    options = {"epochs": np.int64(2), "dropout": np.float32(0.5), "subwords": np.True_}
    plain = {name: value.item() for name, value in options.items()}
    assert saved_bytes(train("classifier", **options)) == saved_bytes(train("classifier", **plain))


def test_a_model_past_the_size_limit_is_refused_before_it_is_made():
    with pytest.raises(LexloomError, match="limit"):
        train("language model", dim=8192, context=256, hidden=2**16)
    with pytest.raises(LexloomError, match="limit"):
        TextClassifier().fit(["a"] * 100_001, range(100_001))


@pytest.mark.parametrize("cls", [LanguageModel, TextClassifier])
def test_an_untrained_model_says_so(cls, tmp_path):
    for use in (outputs, lambda model: model.vectors, lambda model: model.save(tmp_path / "m")):
        with pytest.raises(LexloomError, match="not trained"):
            use(cls())
    assert repr(cls(dim=3)) == f"{cls.__name__}(dim=3)"
    assert "not trained" in cls()._repr_html_()


def test_the_notebook_summary_keeps_labels_as_text():
    summary = TextClassifier().fit(["x", "y"], ["</script>", "a<b&c"])._repr_html_()
    assert "&lt;/script&gt;, a&lt;b&amp;c" in summary


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_has_been_used_can_be_pickled_and_copied(kind):
    model = train(kind)
    expected = outputs(model)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(outputs(twin), expected)
        assert saved_bytes(twin) == saved_bytes(model)


@BOTH
def test_one_loaded_model_serves_many_threads(kind, tmp_path):
    train(kind).save(tmp_path / "model.lexloom")
    model = load(tmp_path / "model.lexloom")
    jobs = [TEXTS[job % 20 :] * (1 if job % 50 else 80) for job in range(200)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda texts: outputs(model, texts), jobs))
    for texts, result in zip(jobs, results, strict=True):
        assert_array_equal(result, outputs(model, texts))


@BOTH
def test_models_train_side_by_side_in_threads(kind):
    with ThreadPoolExecutor(3) as pool:
        files = set(pool.map(lambda _: saved_bytes(train(kind, threads=2)), range(3)))
    assert files == {saved_bytes(train(kind, threads=2))}


@BOTH
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_predicts_and_trains_after_its_parent_used_threads(kind):
    model, texts = train(kind, threads=2), TEXTS * 80
    expected = outputs(model, texts)

    def child():
        assert_array_equal(outputs(model, texts), expected)
        assert saved_bytes(train(kind, threads=2)) == saved_bytes(model)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_asking_what_a_model_can_do_builds_no_vectors(topic_model, monkeypatch):
    monkeypatch.setattr(topic_model, "_vectors", None)
    assert isinstance(topic_model, Labeller) and topic_model._vectors is None


@pytest.mark.parametrize("name", ["model.onnx", "model.PKL", "model.lexloom.gz"])
def test_a_name_that_promises_another_format_is_refused_before_training(
    name, topic_model, tmp_path
):
    with pytest.raises(LexloomError, match="would hold a lexloom model"):
        topic_model.save(tmp_path / name)
    with pytest.raises(LexloomError, match="would hold a lexloom model"):
        TextClassifier().fit([], [], output=tmp_path / name)
    assert not list(tmp_path.iterdir())
