import csv
import json
import re
from pathlib import Path

import pytest
from corpora import rated

import lexloom


@pytest.fixture(autouse=True)
def ratings(folder, rating_model):
    rating_model.save("stars")
    for seed, name in enumerate(("train.csv", "test.csv")):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([("text", "score"), *zip(*rated(300, seed), strict=True)])


def test_it_trains_the_model_that_python_does(run, rating_model):
    result = run("train regressor train.csv -o model")
    assert "scores from 'score'" in result.stderr and "Pearson's r is 0.9" in result.stderr
    assert "a regressor" in result.stdout and "accuracy" not in result.output
    assert lexloom.load("model").fingerprint() == rating_model.fingerprint()
    result = run("train regressor train.csv --valid test.csv --quantize -o small")
    assert "For validation: 300 rows" in result.stderr
    assert (
        "Scores: {:g} to {:g}".format(*rating_model.info()["score_range"])
        in run("info small").stdout
    )


def test_train_classifier_points_to_it_for_a_column_of_numbers(run, refused):
    hint = "lexloom train regressor"
    assert hint in refused("train classifier train.csv -o model")
    assert hint in run("train classifier train.csv --label-column score --epochs 1 -o model").stderr
    assert hint not in run("train classifier topics.csv -o model").stderr


@pytest.mark.parametrize(
    "command",
    [
        "train regressor wild.csv -o model",
        "train regressor train.csv --valid wild.csv -o model",
        "eval stars wild.csv",
        "compare stars stars wild.csv -o changes.csv",
        "report stars wild.csv -o page.html",
    ],
)
def test_a_wild_score_is_pointed_out_once_with_its_row(run, command):
    Path("wild.csv").write_text("text,score\nsoup,4\nbread,\n,3\nsun,9999\nrain,2\ngoal,3\n")
    assert len(re.findall(r"wild.csv, (line|row) 5: the score 9999", run(command).stderr)) == 1


def test_predict_prints_a_score_for_each_line(run, refused, rating_model):
    soup, mean = rating_model.predict(["soup", ""])
    printed = run("predict stars", input="soup\n\n").stdout
    assert printed == f"{soup:.6g}\n{mean:.6g}\t(no known word)\n"
    found = json.loads(run("predict stars --json --text soup").stdout)
    assert found == {"score": soup, "known_words": 1}
    for flag in "-k 2", "--threshold 0.5":
        assert "needs a classifier" in refused(f"predict stars --text soup {flag}")


def test_filter_takes_limits_on_the_score(run, refused):
    result = run("filter stars -o low.txt --min-score -1 --max-score 3", input="soup\nrain\n猫\n")
    assert Path("low.txt").read_text() == "rain\n"
    assert "1 nothing known, 1 score too high" in result.stderr
    assert "--max-score, --min-score or --keep-top" in refused("filter stars test.csv -o out.csv")


def test_explain_splits_a_score_or_lists_both_sides(run, refused):
    found = json.loads(run("explain stars --json --top 1 --text", "soup and rain").stdout)
    parts = found["baseline"] + found["shares"][0]["share"] + found["other_features"]
    assert parts == pytest.approx(found["score"])
    assert "(baseline)" in run("explain stars --text soup").stdout
    sides = [line.split()[0] for line in run("explain stars --top 2").stdout.splitlines()[1:]]
    assert sides == ["higher", "higher", "lower", "lower"]
    assert "needs a classifier" in refused("explain stars --label higher")


def test_a_report_needs_no_data_and_names_the_rows_of_any(run):
    run("report stars -o bare.html")
    assert "Validation R²" in Path("bare.html").read_text("utf-8")
    run("report stars test.csv -o full.html")
    assert "test.csv, row" in Path("full.html").read_text("utf-8")
