"""`lexloom score`, `filter` and `embed`."""

import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from corpora import sentences
from corpus_files import contents, records
from dataset_files import write

from lexloom import LanguageModel, TextEmbedder
from lexloom.cli.main import main
from lexloom.models.protocols import Fluency


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, topic_model, grammar_model):
    monkeypatch.chdir(tmp_path)
    topic_model.save("topics.lexloom")
    grammar_model.save("grammar.lexloom")
    write(tmp_path / "in/a.txt", "bread\nrain\ngoal\n\n")
    write(tmp_path / "in/b.csv", "id,words\n1,soup\n2,frost\n")


def lexloom(line, input=None):
    return CliRunner().invoke(main, line.split(), input, catch_exceptions=False)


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


@pytest.mark.parametrize("command", ["filter --label food", "score", "embed"])
def test_a_pipe_that_brings_nothing_replaces_no_earlier_output(command, tmp_path):
    line, output = f"{command} topics.lexloom -o out.jsonl", tmp_path / "out.jsonl"
    assert lexloom(line, "").exit_code == lexloom(line, "bread\n").exit_code == 0
    earlier, result = output.read_text(), lexloom(line, "")
    assert (result.exit_code, output.read_text()) == (1, earlier)
    assert "bread" in earlier
    assert "Standard input is empty" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("filter topics.lexloom in -o out", "--label"),
        ("filter topics.lexloom in -o out --label fod", "no label 'fod'"),
        ("filter topics.lexloom in -o out --label food --min-probability 2", "from 0 to 1"),
        ("filter grammar.lexloom in -o out --label food", "--label needs a classifier"),
        ("score grammar.lexloom in -o out --threshold 0.5", "needs a classifier"),
        ("filter topics.lexloom -o out --label food --keep-top 10%", "read only once"),
        ("filter topics.lexloom in -o out --label food --keep-top 10", "--keep-top must be"),
        ("filter topics.lexloom in -o out --label food --keep-top 1", "1% or 100%"),
        ("export topics.lexloom -o out.npy", "named as a .npy file"),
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


def test_a_language_model_passes_no_flawed_text_and_counts_each_reason(tmp_path):
    lines = ["he may see two boats .", "!" * 80, "he " * 30, "<br />" * 20]
    write(tmp_path / "e.txt", "\n".join(lines))
    notes = lexloom("filter grammar.lexloom e.txt -o kept.txt --max-perplexity 1e30").stderr
    assert (tmp_path / "kept.txt").read_text() == "he may see two boats .\n"
    assert "1 no letters" in notes and "2 repetition" in notes


@pytest.mark.parametrize(
    ("name", "header", "record"),
    [
        ("a.txt", "", "{}\n"),
        ("a.jsonl", "", '{{"id": "rain", "text": "{}"}}\n'),
        ("a.csv", "id,text\n", "rain,{}\n"),
        ("a.tsv", "id\ttext\n", "rain\t{}\n"),
    ],
)
def test_filters_chain_through_a_pipe(tmp_path, capfd, name, header, record):
    bread, goal, rain = map(record.format, ["bread", "goal", "rain"])
    write(tmp_path / name, header + (bread + goal + rain) * 30_000)
    lexloom(f"filter topics.lexloom {name} -o - --label food --label sport")
    second = lexloom("filter topics.lexloom -o - --label food", capfd.readouterr().out)
    assert capfd.readouterr().out == header + bread * 30_000
    assert "Dropped: 30,000 another label." in second.stderr


def test_the_top_share_comes_with_its_cut_off(tmp_path, topic_model):
    result = lexloom("filter topics.lexloom in/a.txt -o top.txt --label food --keep-top 25%")
    assert (tmp_path / "top.txt").read_text() == "bread\n"
    assert f"The cut-off was {topic_model.classify('bread')[0][1]}." in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "predict",
        "predict -o o.csv",
        "score -o o.csv",
        "filter -o o.csv --label food",
        "embed -o o.npy",
    ],
)
def test_each_command_says_what_it_read_and_left_out(command):
    workbook = openpyxl.Workbook()
    for sheet in (workbook.active, workbook.create_sheet()):
        for row in [["Sales"], ["id", "review", "place"], [1, "bread", "x"], [2, "rain", "y"]]:
            sheet.append(row)
    workbook.save("book.xlsx")
    notes = lexloom(f"{command} topics.lexloom book.xlsx").stderr
    assert "review" in notes and "1 other sheet" in notes and "1 row above the header" in notes


def test_a_model_reads_the_columns_that_it_learned_from(tmp_path):
    write(tmp_path / "mail.csv", "subject,body,label\n" + "red,blue,a\nblue,red,b\n" * 20)
    lexloom("train classifier mail.csv -o mail --text-column subject")
    assert lexloom("predict mail mail.csv").stdout.split()[::2] == ["a", "b"] * 20
    lexloom("score mail mail.csv -o out.jsonl")
    assert all(row["predicted_label"] == row["label"] for row in records(tmp_path / "out.jsonl"))
    assert lexloom("predict mail mail.csv --text-column body").stdout.startswith("b")


@pytest.mark.parametrize("command", ["score", "predict"])
def test_verbatim_leaves_a_formula_alone(tmp_path, command):
    assert "1 cell" in lexloom(f"{command} topics.lexloom -o out.csv", "=1+1\n").stderr
    lexloom(f"{command} topics.lexloom -o out.csv --verbatim", "=1+1\n")
    assert "\n=1+1," in (tmp_path / "out.csv").read_text()


def test_a_perplexity_that_is_no_number_is_written_as_valid_json(tmp_path, monkeypatch):
    fluency = Fluency(np.array([np.inf]), np.zeros(1), {})
    monkeypatch.setattr(LanguageModel, "fluency", lambda model, texts: fluency)
    lexloom("score grammar.lexloom -o out.jsonl", "qqq\n")
    assert records(tmp_path / "out.jsonl") == [{"text": "qqq", "perplexity": None}]


def test_embed_reads_standard_input(topic_model):
    lexloom("embed topics.lexloom -o out.npy", "bread\n\nrain\n")
    np.testing.assert_array_equal(np.load("out.npy"), topic_model.embed(["bread", "", "rain"]))


@pytest.mark.parametrize("command", ["score", "filter"])
def test_word_vectors_are_told_what_can_judge_a_text(command):
    TextEmbedder(dim=4, epochs=1).fit(sentences(20)).save("words")
    assert "a regressor or a language model" in lexloom(f"{command} words in -o out").stderr
