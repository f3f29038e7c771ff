"""Every command reads columns, pipes and its own output alike."""

import json
import random
import re
from pathlib import Path

import pytest
from dataset_files import TABLES, write_table

from lexloom import load, read_dataset

# The body says the opposite of the subject, so a result shows which of them was read.
MAIL = [("red apple", "blue sky", "a"), ("blue sky", "red apple", "b")] * 20


@pytest.fixture
def mail(run):
    write_table(Path("mail.csv"), ["subject", "body", "label"], MAIL)
    run("train classifier mail.csv -o m --text-column subject")


def test_every_command_reads_the_column_that_the_model_was_trained_on(run, mail):
    assert run("predict m mail.csv").stdout.startswith("a\t")
    assert json.loads(run("eval m mail.csv --json").stdout)["accuracy"] == 1
    run("score m mail.csv -o scored.csv")
    assert read_dataset("scored.csv", label_column="predicted_label").labels[0] == "a"
    run("filter m mail.csv -o kept.csv --label a")
    assert set(read_dataset("kept.csv").labels) == {"a"}
    assert "text from 'subject'" in run("report m mail.csv -o page.html").stderr
    assert run("predict m mail.csv --text-column body").stdout.startswith("b\t")


def test_repeated_column_options_all_count(run):
    rows = [("red", "apple", 1, 0), ("blue", "sky", 1, 1), ("grey", "rock", 0, 0)] * 20
    write_table(Path("a.csv"), ["subject", "body", "x", "y"], rows)
    columns = "--text-column subject --text-column body --label-column x --label-column y"
    run(f"train classifier a.csv -o m {columns}")
    model = load("m")
    assert (model.text_columns_, list(model.classes_)) == (["subject", "body"], ["x", "y"])
    assert list(map(sorted, model.predict(["red apple", "blue sky"]))) == [["x"], ["x", "y"]]


def test_a_piped_table_takes_the_text_column_beside_a_named_one(run, mail):
    line = "train classifier - --valid mail.csv -o piped --text-column subject"
    run(line, input=Path("mail.csv").read_text())
    assert load("piped").text_columns_ == ["subject"]


@pytest.mark.parametrize("suffix", TABLES)
def test_commands_chain_through_pipes_with_no_flags(run, mail, suffix, capfdbinary):
    path = write_table(Path(f"in.{suffix}"), ["subject", "body", "label"], MAIL)
    run("filter m --label a -o -", input=path.read_bytes())
    run("score m -o out.txt", input=capfdbinary.readouterr().out)
    assert read_dataset("out.txt", label_column="predicted_label").labels == ["a"] * 20


def test_nested_fields_are_read_remembered_and_added_to(run):
    rows = [({"text": text}, {"label": label}) for text, _, label in MAIL]
    write_table(Path("a.jsonl"), ["doc", "meta"], rows)
    run("train classifier a.jsonl -o m --text-column doc.text --label-column meta.label")
    run("score m a.jsonl -o out.jsonl --into meta")
    first = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert first["meta"].items() >= {"label": "a", "predicted_label": "a"}.items()


def test_a_corpus_on_one_line_gives_a_language_model_lines_to_hold_out(run):
    Path("text8").write_text(
        " ".join(random.Random(0).choices(["he", "may", "see", "two", "boats"], k=80_000))
    )
    result = run("train lm text8 -o m --epochs 1")
    assert re.search(r"Read 3\d\d rows", result.stderr)
    assert "valid" in result.stderr.lower()
