"""A threshold that `train classifier --precision` saves, and all that then uses it."""

import csv
import json
import logging
import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from corpora import BASE, tagged, topics
from exports import assert_agrees, in_node

from lexloom import TextClassifier, compare, load
from lexloom.viz import report_html


def noisy(count, seed, make=topics):
    """A third of the texts say nothing of their labels."""
    (texts, labels), chance = make(count, seed), random.Random(seed)
    vague = [f"very {chance.choice('abcdefgh')} {chance.randrange(10**6)}" for _ in texts]
    texts = [chance.choice([one, one, other]) for one, other in zip(texts, vague, strict=True)]
    return texts, labels


@pytest.fixture(scope="module")
def careful():
    return TextClassifier(precision=0.95).fit(*noisy(900, 0))


@pytest.mark.parametrize("how", ["folds", "held out", "valid"])
@pytest.mark.parametrize("make", [topics, tagged])
def test_the_promise_holds_nine_times_in_ten_however_the_model_is_validated(make, how):
    (texts, labels), kept = noisy(3000, 100, make), 0
    for seed in range(10):
        model = TextClassifier(precision=0.95, valid_fraction=0.4 if how == "held out" else None)
        valid = noisy(600, 10 + seed, make) if how == "valid" else None
        scores = model.fit(*noisy(900, seed, make), valid=valid).evaluate(texts, labels)
        kept += scores.micro_precision >= 0.95 and scores.answered > 0.6
    assert kept >= 9
    model.save("m")
    assert list(load("m").predict(texts)) == list(model.predict(texts, model.threshold_))
    assert all(model.predict(texts, threshold=0))


def test_too_little_data_gives_a_model_that_answers_only_when_given_a_threshold(caplog):
    for data in BASE, topics(40):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "lexloom"):
            model = TextClassifier(precision=0.95, pooling="sum").fit(*data)
        assert caplog.text.count("cannot promise to get 95%") == 1
        model.save("m")
        texts = [" ".join([text] * 100) for text in data[0][:2]]
        assert model.predict_proba(texts).max() == 1
        assert load("m").predict(texts).tolist() == [None, None]
        assert load("m").predict(texts, threshold=0.5).tolist() == data[1][:2]


def test_a_command_says_why_a_model_gives_no_label(run):
    TextClassifier(precision=0.95).fit(*BASE).save("m")
    assert "could not promise its --precision" in run("predict m --text apple").stderr


def test_train_and_info_say_what_was_promised(run):
    notes = run("train classifier topics.csv -o m --precision 0.9").stderr
    threshold = load("m").threshold_
    assert f"the model's threshold is {threshold}. It answers 100.0%" in notes
    assert f"Threshold: {threshold}, to get 90%" in run("info m").stdout
    assert json.loads(run("info m --json").stdout)["threshold"] == threshold
    assert "at most 9" in run("train classifier topics.csv -o m --precision 0.99").stderr
    assert "gives no label" in run("info m").stdout
    assert "(no label)" in run("predict m --text rain -k 2").stdout


def test_the_commands_use_it_unless_given_another(run, careful):
    careful.save("m")
    texts, labels = noisy(60, 3)
    with Path("new.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    answers = careful.predict(texts).tolist()
    assert 10 < (unanswered := answers.count(None)) < 30
    for flags in "", "-k 2":
        assert run(f"predict m new.csv {flags}").stdout.count("(no label)") == unanswered
        assert "(no label)" not in run(f"predict m new.csv {flags} --threshold 0").stdout
    run("score m new.csv -o scored.jsonl")
    scored = map(json.loads, Path("scored.jsonl").read_text().splitlines())
    assert [row["predicted_label"] for row in scored] == answers
    notes = run("filter m new.csv -o kept.jsonl --label food --label sport --label weather").stderr
    assert f"{unanswered} another label or none" in notes
    assert f"answered {1 - unanswered / 60:.1%}" in " ".join(run("eval m new.csv").stdout.split())
    assert f"{1 - unanswered / 60:.1%}" in report_html(careful, texts, labels).split("Answered")[1]


def test_an_abstention_breaks_a_row_that_was_right(careful):
    texts, labels = noisy(300, 3)
    plain = TextClassifier().fit(*noisy(900, 0))
    withheld = (plain.predict(texts) == labels) & ~careful.predict(texts).astype(bool)
    assert compare(plain, careful, texts, labels).broken == np.flatnonzero(withheld).tolist() != []


def test_an_export_abstains_as_python_does(careful, tmp_path):
    careful.export(path := tmp_path / "model.mjs")
    assert_agrees(careful, partial(in_node, path))
    assert in_node(path, [("predict", "very"), ("predict", "rain frost")]) == [None, "weather"]
