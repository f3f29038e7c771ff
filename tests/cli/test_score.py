"""`lexloom score` and `lexloom filter`."""

import subprocess
import sys

import pytest
from click.testing import CliRunner
from corpus_files import contents, records
from dataset_files import write

from lexloom.cli.main import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, topic_model, grammar_model):
    monkeypatch.chdir(tmp_path)
    topic_model.save("topics.lexloom")
    grammar_model.save("grammar.lexloom")
    write(tmp_path / "in/a.txt", "bread\nrain\ngoal\n\n")
    write(tmp_path / "in/b.csv", "id,words\n1,soup\n2,frost\n")


def lexloom(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_score_adds_fields_and_reports_on_standard_error(tmp_path):
    result = lexloom("score topics.lexloom in/a.txt -o a.jsonl --field-prefix my_ --threshold 0.5")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Read 4 records: kept 4, dropped 0." in result.stderr
    labels = [row["my_predicted_label"] for row in records(tmp_path / "a.jsonl")]
    assert labels == ["food", "weather", "sport", None]


def test_filter_takes_several_labels_and_skips_finished_shards(tmp_path):
    write(tmp_path / "in/b.csv", "id,text\n1,soup\n2,frost\n")
    line = "filter topics.lexloom in -o out --label food --label sport"
    assert "Read 6 records: kept 3, dropped 3." in lexloom(line).stderr
    assert contents(tmp_path / "out") == {"a.txt": b"bread\ngoal\n", "b.csv": b"id,text\n1,soup\n"}
    assert "Skipped 2 of 2 shards as already finished." in lexloom(line).stderr


def test_reading_options_and_bad_records_reach_the_library(tmp_path):
    write(tmp_path / "c.csv", "id,words\n1,he may\n2,he,may\n3,\n")
    line = "filter grammar.lexloom c.csv -o d.csv --max-perplexity 1e9 --text-column words"
    assert "c.csv, line 3" in lexloom(line).stderr
    assert "kept 1, dropped 1, set aside 1" in lexloom(f"{line} --bad-records bad.jsonl").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("filter topics.lexloom in -o out", "--label"),
        ("filter topics.lexloom in -o out --label fod", "no label 'fod'"),
        ("filter topics.lexloom in -o out --label food --min-probability 2", "from 0 to 1"),
        ("filter grammar.lexloom in -o out --label food", "--label needs a classifier"),
        ("score grammar.lexloom in -o out --threshold 0.5", "needs a classifier"),
        ("score topics.lexloom missing.txt -o out", "Cannot read missing.txt"),
        ("score in/a.txt in -o out", "not a lexloom model"),
    ],
)
def test_a_mistake_ends_with_a_message(line, message):
    result = lexloom(line)
    assert result.exit_code != 0
    assert message in result.stderr


def test_filter_works_in_a_pipe():
    command = [sys.executable, "-c", "from lexloom.cli.main import main; main()"]
    command += ["filter", "topics.lexloom", "-o", "-", "--label", "food"]
    result = subprocess.run(command, input=b"bread\nrain\n" * 30_000, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout == b"bread\n" * 30_000


def test_a_language_model_passes_no_flawed_text(tmp_path):
    lines = ["he may see two boats .", "!" * 80, "he " * 30, "<br />" * 20]
    write(tmp_path / "e.txt", "\n".join(lines))
    notes = lexloom("filter grammar.lexloom e.txt -o kept.txt --max-perplexity 1e30").stderr
    assert (tmp_path / "kept.txt").read_text() == "he may see two boats .\n"
    assert "dropped 3" in notes
