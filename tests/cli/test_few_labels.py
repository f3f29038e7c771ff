"""`train --unlabelled`, `audit` and `eval --precision`."""

import csv
import json
from pathlib import Path

import pytest
from corpora import topics


@pytest.fixture
def mistaken():
    with Path("topics.csv").open("a", newline="") as file:
        csv.writer(file).writerows([("soup\nbread", "food"), ("=bread cheese soup", "sport")])


def test_audit_names_the_file_row_text_and_both_labels(run, mistaken):
    first = run("audit topics.csv").stdout.splitlines()[1].split()
    assert first[:2] + first[3:] == [
        "topics.csv",
        "63",
        "sport",
        "food",
        "=bread",
        "cheese",
        "soup",
    ]
    run("audit topics.csv -o suspects.csv --top 1")
    [row] = csv.DictReader(Path("suspects.csv").read_text().splitlines())
    assert float(row.pop("probability")) < 0.2
    assert list(row.values()) == ["topics.csv", "63", "'=bread cheese soup", "sport", "food"]


def test_audit_of_clean_data_lists_nothing_and_never_replaces_its_input(run, refused):
    assert run("audit topics.csv").stdout == ""
    run("audit topics.csv -o none.csv")
    assert Path("none.csv").read_text().split() == [
        "file,row,text,label,suggested_label,probability"
    ]
    assert "topics.csv" in refused("audit topics.csv -o topics.csv")


def test_eval_gives_a_threshold_that_predict_takes_or_says_that_there_is_none(run, refused, models):
    assert json.loads(run("eval topics topics.csv --precision 0.9 --json").stdout)["coverage"] == 1
    advice = run("eval topics topics.csv --precision 0.9").stdout
    threshold = advice.partition("--threshold ")[2].split()[0].rstrip(".")
    lines = run(f"predict topics topics.csv --threshold {threshold} --json").stdout.splitlines()
    assert all(json.loads(line)["predictions"] for line in lines)
    assert "No threshold" in run("eval topics topics.csv --precision 0.999").stdout
    assert "--precision needs a classifier" in refused("eval lm lines.txt --precision 0.9")


def test_train_reads_unlabelled_text_and_says_what_came_of_it(run, refused):
    Path("heap.txt").write_text("\n".join(topics(100, seed=2)[0]))
    notes = run("train classifier topics.csv -o m --unlabelled heap.txt").stderr
    assert "Unlabelled: 100" in notes and "cross-validated accuracy" in notes
    assert "needs --unlabelled" in refused("train classifier topics.csv -o n --teacher some/name")


def test_the_unlabelled_table_may_name_its_text_column_otherwise(run):
    Path("heap.csv").write_text("\n".join(["id,body", *map("1,{}".format, topics(50, seed=2)[0])]))
    columns = "--text-column text --label-column label"
    notes = run(f"train classifier topics.csv -o m --unlabelled heap.csv {columns}").stderr
    assert "Unlabelled: 50" in notes and "body" in notes
