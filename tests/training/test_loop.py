import itertools
import signal
import time

import numpy as np
import pytest
from corpora import BASE, sentences, topics
from model_files import layers_of, saved_bytes
from numba.core import event
from numpy.testing import assert_array_equal

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, load
from lexloom.models.language_model import defaults
from lexloom.signals import uninterrupted
from lexloom.training import clock as training_clock
from lexloom.training.loop import PATIENCE

SMALL = {"dim": 8, "hidden": 16, "batch_size": 16, "threads": 1}
# The better a model learns the first, the worse it does on the second.
FORWARD, BACKWARD = ["a b c d"] * 40, ["d c b a"]


def test_an_explicit_epochs_runs_that_many_and_the_best_is_kept(tmp_path):
    model = LanguageModel(**SMALL, epochs=12, learning_rate=0.01)
    model.fit(FORWARD, BACKWARD, checkpoints=tmp_path)
    losses = [record["valid_loss"] for record in model.history_]
    assert [record["epoch"] for record in model.history_] == list(range(1, 13))
    assert model.best_epoch_ == np.argmin(losses) + 1 < 12
    assert model.evaluate(BACKWARD).cross_entropy == pytest.approx(min(losses))
    best = load(tmp_path / f"epoch-{model.best_epoch_:03}.lexloom")
    assert_array_equal(model.vectors.matrix, best.vectors.matrix)


def test_a_run_of_unstated_length_stops_when_validation_stops_improving(monkeypatch):
    settings = defaults.for_training
    monkeypatch.setattr(defaults, "for_training", lambda *args: settings(*args)._replace(epochs=50))
    model = LanguageModel(**SMALL, learning_rate=0.01).fit(FORWARD, BACKWARD)
    assert len(model.history_) == model.best_epoch_ + PATIENCE < 50


def test_the_history_has_loss_and_accuracy_for_training_and_validation():
    classifier = TextClassifier(epochs=4).fit(*topics(60), valid=topics(30, seed=1))
    model = LanguageModel(**SMALL, epochs=4).fit(sentences(60), sentences(30, seed=1))
    for history in (classifier.history_, model.history_):
        assert len(history) == 4
        assert history[-1]["loss"] < history[0]["loss"]
        for record in history:
            assert 0 <= record["accuracy"] <= 1 and 0 <= record["valid_accuracy"] <= 1
            assert record["valid_loss"] > 0


def test_validation_data_is_never_trained_on():
    options = SMALL | {"epochs": 1, "valid_fraction": 0}
    alone = LanguageModel(**options).fit(FORWARD)
    watched = LanguageModel(**options).fit(FORWARD, ["d c zebra"])
    np.testing.assert_equal(layers_of(watched), layers_of(alone))
    alone = TextClassifier(epochs=1).fit(*BASE)
    watched = TextClassifier(epochs=1).fit(*BASE, valid=(["red zebra"], ["b"]))
    assert watched.vectors.words == alone.vectors.words
    assert_array_equal(layers_of(watched)["evidence"], layers_of(alone)["evidence"])


def test_lines_are_held_out_only_from_a_corpus_that_can_spare_them():
    def validates(lines, **options):
        model = LanguageModel(**SMALL | {"batch_size": 512}, epochs=1, **options).fit(lines)
        return model.history_[0]["valid_loss"] is not None

    assert validates(sentences(3000))
    assert not validates(sentences(3000), valid_fraction=0)
    assert not validates(sentences(5))


@pytest.mark.parametrize("optimizer", ["auto", "sgd"])
def test_the_result_does_not_depend_on_the_speed_of_the_machine(clock, optimizer):
    files = set()
    for clock.seconds_a_step in (1e-6, 0.03, 10):
        model = LanguageModel(**SMALL, epochs=2, optimizer=optimizer).fit(sentences(30))
        classifier = TextClassifier(epochs=2, optimizer=optimizer).fit(*topics(220))
        files.add((saved_bytes(model), saved_bytes(classifier)))
    assert len(files) == 1


def test_a_time_limit_fits_the_schedule_into_the_time_and_records_the_steps(clock, tmp_path):
    reports = []
    model = LanguageModel(**SMALL, epochs=1000, time_limit=2)
    model.fit(sentences(100), progress=reports.append).save(tmp_path / "model.lexloom")
    assert 1.9 <= clock.now <= 2.02
    assert load(tmp_path / "model.lexloom").steps_ == model.info()["steps"] == clock.steps
    shares = [report.done for report in reports]
    assert shares == sorted(shares) and shares[-1] == 1
    assert reports[0].seconds_left == pytest.approx(2, abs=0.05)


def test_a_time_limit_covers_the_classifiers_pass_over_held_out_rows(clock):
    model = TextClassifier(epochs=1000, time_limit=20, valid_fraction=0.05, batch_size=1)
    model.fit(*topics(400))
    assert 15 <= clock.now <= 25


def test_a_generous_time_limit_adds_no_epochs(clock):
    assert len(TextClassifier(epochs=3, time_limit=1e6).fit(*BASE).history_) == 3


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (TextClassifier, topics(300)),
        (LanguageModel, [sentences(300)]),
        (TextEmbedder, [sentences(300)]),
    ],
    ids=["classifier", "language model", "embedder"],
)
def test_a_run_with_no_time_to_learn_is_an_error_and_leaves_nothing(clock, tmp_path, model, data):
    with pytest.raises(LexloomError, match=r"time_limit=0.02 left no time to learn"):
        model(time_limit=0.02).fit(*data, output=tmp_path / "m", checkpoints=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_clock_stands_still_while_numba_compiles():
    started, real = training_clock.now(), time.monotonic()
    with event.trigger_event("numba:compiler_lock"):
        time.sleep(0.05)
    assert training_clock.now() - started < time.monotonic() - real - 0.04


@pytest.mark.parametrize("rate", [1e6, 1e12])
@pytest.mark.parametrize("optimizer", ["auto", "adamw", "sgd"])
@pytest.mark.parametrize(
    "length", [{}, {"epochs": 1, "batch_size": 1000}], ids=["long", "one step"]
)
@pytest.mark.parametrize("kind", ["weighted", "sum", "language model"])
def test_a_huge_rate_gives_a_finite_model_or_an_error_that_names_it(
    kind, length, optimizer, rate, tmp_path
):
    options = {"learning_rate": rate, "optimizer": optimizer, **length}
    try:
        if kind == "language model":
            model = LanguageModel(**SMALL | options).fit(BASE[0], checkpoints=tmp_path)
            results = model.perplexity(BASE[0])
        else:
            model = TextClassifier(pooling=kind, **options).fit(*BASE, checkpoints=tmp_path)
            results = model.predict_proba(BASE[0])
    except LexloomError as error:
        assert f"learning rate {rate:g}" in str(error)
    else:
        assert np.isfinite(results).all()
    assert all(np.isfinite(load(path).vectors.matrix).all() for path in tmp_path.iterdir())


def test_a_run_that_diverges_leaves_the_model_untrained():
    model = LanguageModel(**SMALL, optimizer="sgd", learning_rate=1e6, epochs=5)
    with pytest.raises(LexloomError, match="diverged"):
        model.fit(sentences(50))
    assert not hasattr(model, "history_")


def test_ctrl_c_waits_for_a_step_that_must_not_be_left_half_done():
    previous, finished = signal.signal(signal.SIGINT, signal.default_int_handler), False
    try:
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            signal.raise_signal(signal.SIGINT)
            finished = True
        assert finished
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_model_says_why_its_run_stopped(tmp_path, clock):
    def stopped(model):
        return load(saved_bytes(model)).info()["stopped"]

    assert (
        stopped(LanguageModel(**SMALL, epochs=2).fit(FORWARD, checkpoints=tmp_path)) == "finished"
    )
    assert load(tmp_path / "epoch-001.lexloom").info()["stopped"] == "interrupted"
    worsening = LanguageModel(**SMALL, learning_rate=0.05).fit(FORWARD, BACKWARD)
    assert stopped(worsening) == "no improvement"
    assert stopped(LanguageModel(**SMALL, epochs=1000, time_limit=1).fit(FORWARD)) == "time limit"


def test_a_model_knows_its_training_texts_in_any_order():
    texts, labels = topics(60)
    for model in TextClassifier().fit(texts, labels), LanguageModel(**SMALL, epochs=1).fit(texts):
        model = load(saved_bytes(model))
        assert model.trained_on(texts[::-1]) is True
        assert model.trained_on(texts[1:]) is model.trained_on(topics(60, seed=1)[0]) is False


def test_a_model_reads_no_further_than_it_must_to_tell_other_texts_from_its_own():
    model = TextClassifier().fit(*topics(60))
    assert model.trained_on(itertools.repeat("an endless stream")) is False


def test_one_huge_string_is_cut_into_lines_that_can_be_held_out():
    words = np.random.default_rng(0).integers(300, size=40_000)
    model = LanguageModel(**SMALL, epochs=1).fit([" ".join(f"w{word}" for word in words)])
    assert model.history_[0]["valid_loss"] > 0
