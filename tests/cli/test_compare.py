import csv
import json
from pathlib import Path

import pytest
from corpora import topics
from fasttext_files import labelled, trained

from lexloom import TextClassifier, TextRegressor


@pytest.fixture(autouse=True)
def old(models):
    TextClassifier().fit(*topics(60, labels=2)).save("old")


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_it_gives_both_scores_the_changes_and_a_verdict(run):
    shown = rows(run("compare old topics topics.csv"))
    assert {
        "accuracy 66.7% 100.0%",
        "Rows fixed: 20. Rows broken: 0.",
        "The difference is more than chance (McNemar's exact test, p = 1.9e-06).",
        "weather 20 0 20",
    } <= {*shown}
    assert rows(run("compare old old topics.csv"))[-1].startswith("The difference may be chance")
    result = json.loads(run("compare old topics topics.csv --json").stdout)
    assert (len(result["fixed"]), result["broken"], result["new"]["accuracy"]) == (20, [], 1)


def test_the_table_has_broken_rows_first_and_text_stays_text(run):
    TextClassifier().fit(["rain", "goal"], ["=\x1b[2J", "sport"]).save("odd")
    data = "text,label\nbread,food\n=rain,=\x1b[2J\nsoup,\ngoal,sport\n"
    Path("data.csv").write_text(data)
    shown = run("compare odd topics data.csv -o changes.csv")
    assert "\x1b" not in shown.output and r"=\x1b[2J" in shown.stdout
    assert "1 row without a label" in shown.stderr
    header, broken, fixed = csv.reader(Path("changes.csv").read_text().splitlines())
    assert header == ["file", "row", "text", "label", "old_prediction", "new_prediction", "change"]
    assert broken == ["data.csv", "3", "'=rain", "'=\x1b[2J", "'=\x1b[2J", "weather", "broken"]
    assert (fixed[1], fixed[-1]) == ("2", "fixed")


def test_rows_on_standard_output_stand_alone(run, capfd):
    line = "__label__food __label__sport soup goal bread match"
    assert run("compare old tags -o -", input=line).stdout == ""
    row = json.loads(capfd.readouterr().out)
    assert row["label"] == sorted(row["new_prediction"]) == ["food", "sport"]


def test_models_that_agree_give_an_empty_table(run):
    run("compare old old topics.csv -o none.csv")
    assert len(Path("none.csv").read_text().splitlines()) == 1


@pytest.mark.parametrize("prefix", ["__label__", "#topic_"])
def test_one_model_may_be_fasttexts(run, prefix):
    Path("m.bin").write_bytes(trained("softmax", prefix)[1])
    texts, labels = labelled(60, seed=3)
    Path("test.txt").write_text("".join(map(f"{prefix}{{}} {{}}\n".format, labels, texts)), "utf-8")
    own = [prefix.replace("__label__", "") + label for label in labels]
    TextClassifier().fit(texts[:7], own[:7]).save("weak")
    result = json.loads(run("compare m.bin weak test.txt --json -o c.jsonl").stdout)
    first = json.loads(Path("c.jsonl").read_text("utf-8").splitlines()[0])
    assert first["label"] in (first["old_prediction"], [first["old_prediction"]])
    assert (
        result["old"]["accuracy"]
        == json.loads(run("eval m.bin test.txt --json").stdout)["accuracy"]
    )
    gain = 60 * (result["new"]["accuracy"] - result["old"]["accuracy"])
    assert len(result["fixed"]) - len(result["broken"]) == round(gain) < 0


def test_regressors_are_evaluated_and_compared(run, refused):
    texts, labels = topics(60)
    numbers = [len(label) - 4 for label in labels]  # 0 is a score, and no empty cell.
    Path("r.csv").write_text("\n".join(["text,score", *map("{},{}".format, texts, numbers), "a,"]))
    TextRegressor().fit(texts[:3], numbers[:3]).save("weak")
    (strong := TextRegressor().fit(texts, numbers)).save("strong")
    scores = vars(strong.evaluate(texts, numbers))
    skipped = {"skipped": {"rows without a score": 1}}
    assert json.loads(run("eval strong r.csv --json").stdout) == scores | skipped
    assert f"Pearson's r {scores['pearson']:.3f}" in rows(run("eval strong r.csv"))
    Path("one.csv").write_text("text,score\nrain,3\n")
    assert "Pearson's r - -" in rows(run("compare weak strong one.csv"))
    assert "is more than chance (paired t-test" in run("compare weak strong r.csv -o c.csv").stdout
    last = [*csv.DictReader(Path("c.csv").read_text().splitlines())][-1]
    assert float(last["new_prediction"]) == strong.predict([last["text"]])[0]
    assert "needs a regressor, but old is a classifier" in refused("compare weak old r.csv")
    assert "needs a classifier" in refused("eval weak r.csv --precision 0.9")


def test_bad_input_is_refused(refused):
    assert "lm is a language model" in refused("compare old lm topics.csv")
    assert "nothing in common" in refused("compare old topics base.txt")
    for name in "topics.csv", "old":
        assert "overwrite" in refused(f"compare old topics topics.csv -o {name}")
