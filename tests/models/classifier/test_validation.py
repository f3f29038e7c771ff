"""Validation scores and probabilities are honest on small, repeated and skewed data."""

import random

import numpy as np
import pytest
from corpora import topics

from lexloom import TextClassifier


def faint(count, seed, labels=2, lean=0.15):
    """Texts of rare words, each of which belongs to the text's label only a little more often."""
    chance = random.Random(seed)
    given = [chance.randrange(labels) for _ in range(count)]

    def word(label):
        owner = label if chance.random() < lean else chance.randrange(labels)
        return f"w{chance.randrange(300) * labels + owner}"

    return [" ".join(word(label) for _ in range(12)) for label in given], given


def fit(*data, **more):
    return TextClassifier(subwords=False).fit(*data, **more)


def validation_accuracy(model):
    return model.history_[-1]["valid_accuracy"]


@pytest.mark.parametrize("labels", [2, 5])
def test_a_hundred_texts_get_a_validation_score_and_honest_confidence(labels):
    test = faint(2000, 99, labels, lean=0.4)
    models = [fit(*faint(100, seed, labels, lean=0.4)) for seed in range(12)]
    accuracy = np.mean([model.score(*test) for model in models])
    confidence = np.mean([model.predict_proba(test[0]).max(axis=1) for model in models])
    assert confidence == pytest.approx(accuracy, abs=0.05)
    assert np.mean(list(map(validation_accuracy, models))) == pytest.approx(accuracy, abs=0.05)


def test_cross_validation_leaves_the_model_as_it_would_have_been():
    data, texts = faint(100, 0), faint(100, 1)[0]
    plain = TextClassifier(subwords=False, valid_fraction=0).fit(*data)
    assert validation_accuracy(plain) is None
    assert plain.predict(texts).tolist() == fit(*data).predict(texts).tolist()


@pytest.mark.parametrize("count", [500, 2000], ids=["folds", "held out"])
@pytest.mark.parametrize("form", ["{} !", "RT {}", "{0} see {1}", "{2} other"])
def test_near_copies_do_not_flatter_the_validation_score(count, form):
    texts, labels = faint(count, 0)
    copies = [
        form.format(text, f"id{at}", text.rpartition(" ")[0]) for at, text in enumerate(texts)
    ]
    model = fit(texts + copies, labels * 2)
    assert validation_accuracy(model) == pytest.approx(model.score(*faint(2000, 1)), abs=0.08)


def test_validation_texts_that_are_in_training_are_left_out_and_counted(caplog):
    (texts, labels), (new, own) = faint(300, 0), faint(100, 1)
    leaky = [*new, *texts[:40], *(f"{text.upper()}!" for text in texts[40:70])], own + labels[:70]
    assert fit(texts, labels, valid=leaky).history_[0] == pytest.approx(
        fit(texts, labels, valid=(new, own)).history_[0], rel=1e-3
    )
    assert "70 of the 170 validation texts are also in the training data" in caplog.text


def test_validating_on_the_training_data_itself_gives_the_usual_validation():
    data = faint(100, 0)
    assert fit(*data, valid=data).history_ == fit(*data).history_


def test_the_likeliest_of_several_labels_is_calibrated():
    def tagged(count, seed):
        (first, one), (second, other) = (faint(count, seed + part, 12, 0.3) for part in (0, 1))
        texts = [f"{a} {b}" for a, b in zip(first, second, strict=True)]
        return texts, [[f"t{a}", f"t{b}"] for a, b in zip(one, other, strict=True)]

    assert fit(*tagged(2500, 0)).evaluate(*tagged(4000, 2)).calibration_error < 0.04


@pytest.mark.parametrize("count", [200, 4000])
def test_labels_that_are_noise_are_called_no_better_than_guessing(count, caplog):
    fit(*faint(count, 0, lean=0))
    assert "no better than guessing" in caplog.text


@pytest.mark.parametrize("count", [1000, 8000])
def test_a_label_that_is_never_predicted_is_named_with_the_remedy(count, caplog):
    texts, labels = faint(count, 0, lean=0.5)
    fit(texts, ["odd" if at % 1000 == 7 else str(label) for at, label in enumerate(labels)])
    assert "never predicted 1 of its 3 labels ('odd')" in caplog.text
    assert "--class-weight balanced" in caplog.text


def test_a_sound_model_draws_no_warning_even_with_a_rare_label(caplog):
    texts, labels = topics(8000)
    rare = [f"violin concerto number {at}" for at in range(9)]
    TextClassifier().fit(texts + rare, labels + ["music"] * 9)
    assert not caplog.text


@pytest.mark.parametrize("count", [600, 4000], ids=["folds", "held out"])
@pytest.mark.parametrize("options", [{}, {"pooling": "mean"}], ids=["evidence", "textbook"])
def test_an_earlier_classifier_of_the_same_texts_flatters_nothing(count, options, tmp_path):
    (texts, labels), test = faint(count, 0, lean=0.3), faint(3000, 1, lean=0.3)
    TextClassifier(subwords=False, **options).fit(texts[50:], labels[50:], output=tmp_path / "old")
    model = TextClassifier(subwords=False, pretrained=tmp_path / "old", **options)
    accuracy = model.fit(texts, labels).score(*test)
    assert validation_accuracy(model) == pytest.approx(accuracy, abs=0.05)
    # The textbook's table starts as the vectors, so it is further from what was calibrated.
    confidence = model.predict_proba(test[0]).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy, abs=0.1 if options else 0.04)


def test_an_earlier_classifiers_exported_vectors_flatter_nothing(tmp_path):
    texts, labels = faint(1000, 0, lean=0.3)
    texts = [f"{text} name{at}" for at, text in enumerate(texts)]
    fit(texts, labels).vectors.save(tmp_path / "old.vec")
    model = TextClassifier(subwords=False, pretrained=tmp_path / "old.vec").fit(texts, labels)
    accuracy = model.score(*faint(3000, 1, lean=0.3))
    assert validation_accuracy(model) == pytest.approx(accuracy, abs=0.05)
