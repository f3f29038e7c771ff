import json
import math
from pathlib import Path

import pytest
from corpora import sentences


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


@pytest.fixture
def base_model(run):
    run("train classifier base.txt -o m")


def test_unseen_labels_and_unlabelled_lines_are_reported(run, base_model):
    Path("test.txt").write_text("__label__a red\n__label__c red\nblue\n")
    scores = json.loads(run("eval m test.txt --json").stdout)
    assert (scores["examples"], scores["accuracy"]) == (2, 0.5)
    assert scores["unseen_labels"] == {"c": 1}
    assert scores["skipped"] == {"rows without a label": 1}
    assert {"macro_f1", "log_loss", "calibration_error", "per_label"} <= scores.keys()
    shown = rows(run("eval m test.txt"))
    assert "skipped rows without a label 1" in shown
    assert any("unseen" in row and "c (1)" in row for row in shown)


def test_the_tables_give_each_label_and_the_confused_pairs(run, base_model):
    shown = rows(run("eval m", input="__label__a red\n__label__a red\n__label__b red\n"))
    assert {"accuracy 66.7%", "a 0.667 1.000 0.800 2", "b 0.000 0.000 0.000 1", "b a 1"} <= {*shown}


def test_labels_with_nothing_in_common_are_an_error(refused, base_model):
    assert "nothing in common" in refused("eval m topics.csv")


def test_a_multi_label_model_gets_its_own_scores(run, models):
    assert {"precision_at_1", "micro_f1"} <= json.loads(
        run("eval tags topics.csv --json").stdout
    ).keys()
    assert "precision at 1" in run("eval tags topics.csv").stdout


def test_a_language_model_scores_as_in_python(run, models, grammar_model):
    scores = json.loads(run("eval lm lines.txt --json").stdout)
    assert scores["perplexity"] == pytest.approx(grammar_model.evaluate(sentences(100)).perplexity)


def test_unknown_words_are_counted(run):
    run("train lm - -o m", input="a b c")
    scores = json.loads(run("eval m - --json", input="a q c").stdout)
    assert (scores["tokens"], scores["oov"]) == (4, 1)
    assert scores["perplexity_without_oov"] < scores["perplexity"] < math.inf
    shown = rows(run("eval m -", input="a q c"))
    assert "unknown words 1" in shown
    assert any(row.startswith("perplexity without unknown words") for row in shown)


def test_one_labels_threshold_is_for_filter(run, refused, models):
    advice = run("eval topics topics.csv --precision 0.9 --label food").stdout
    assert "90% of the 'food' answers right" in advice and "keeps 33.3% of the texts" in advice
    threshold = advice.partition("--min-probability ")[2].split()[0].rstrip(".")
    run(f"filter topics topics.csv --label food --min-probability {threshold} -o kept.csv")
    assert Path("kept.csv").read_text().count(",food") == 20
    assert "No threshold" in run("eval topics topics.csv --precision 0.99 --label food").stdout
    assert "needs --precision" in refused("eval lm lines.txt --label food")
