import json

import pytest
from corpora import BASE, TOPICS

import lexloom

pytestmark = pytest.mark.usefixtures("models")
TEXT = "rain and frost today about bread"


def test_the_shares_are_those_of_python(run, topic_model):
    found = json.loads(run("explain topics --json --text", TEXT).stdout)
    assert [tuple(share.values()) for share in found["shares"]] == topic_model.explain(TEXT)
    assert (found["label"], found["baseline"]) == ("weather", topic_model.baseline("weather"))
    assert run("explain topics --text", TEXT).stdout.startswith("weather, with probability")


def test_top_keeps_the_largest_shares_for_or_against_and_the_total(run, topic_model):
    found = json.loads(run("explain topics --json --top 2 --label food --text", TEXT).stdout)
    shares = [share for _, share in topic_model.explain(TEXT, "food")]
    kept = [share["share"] for share in found["shares"]]
    assert sorted(map(abs, kept)) == sorted(map(abs, shares))[-2:]
    assert sum(kept) + found["other_features"] == pytest.approx(sum(shares))


def test_without_a_text_it_lists_each_labels_strongest_features(run):
    rows = [line.split() for line in run("explain topics --top 2").stdout.splitlines()[1:]]
    assert len(rows) == 6
    assert all(set(words) & set(TOPICS[label]) for label, _, *words in rows)


def test_a_label_that_is_a_number_is_chosen_by_its_text(run):
    lexloom.TextClassifier().fit(BASE[0], [0, 1] * 20).save("numbers")
    assert json.loads(run("explain numbers --text red --label 0 --json").stdout)["label"] == 0


def test_an_empty_text_is_flagged(run):
    assert "(no known word)" in run("explain topics --text", "").stdout


def test_mistakes_are_refused(refused):
    assert "needs a classifier" in refused("explain lm --text a")
    assert "no label 'x'" in refused("explain topics --text a --label x")
