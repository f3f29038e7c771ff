import re

import numpy as np
import pytest
from click.testing import CliRunner

from lexloom import LanguageModel, LexloomError, TextClassifier, read_dataset
from lexloom.cli.commands.report import command


@pytest.fixture
def report(tmp_path, monkeypatch, topic_model, grammar_model):
    """Runs the command in a folder that holds both models. Gives the page and the notes."""
    monkeypatch.chdir(tmp_path)
    topic_model.save("topics.lexloom")
    grammar_model.save("grammar.lexloom")

    def report(*arguments, output="report.html", input=None):
        result = CliRunner().invoke(
            command, [*arguments, "-o", output], input, catch_exceptions=False
        )
        assert (result.exit_code, result.stdout) == (0, "")
        return (tmp_path / output).read_text("utf-8"), result.stderr

    return report


def places(page):
    return sorted(re.findall('class="place">([^<]*)', page))


def test_a_model_alone_is_titled_by_its_file(report):
    page, notes = report("topics.lexloom")
    assert "<h1>topics</h1>" in page and "Wrote report.html." in notes
    assert "<h1>Mine</h1>" in report("grammar.lexloom", "--title", "Mine")[0]


def test_a_mistake_has_its_spreadsheet_row_whatever_was_skipped_before_it(report, tmp_path):
    rows = 'words,tag\n"bread\nsoup",food\n,food\ngoal,\nrain frost,sport\n'
    (tmp_path / "test.csv").write_text(rows)
    columns = ("--text-column", "words", "--label-column", "tag")
    page, notes = report("topics.lexloom", "test.csv", *columns)
    assert places(page) == ["test.csv, row 5"] and "Scored on 2 texts" in page
    assert "1 row without text, 1 row without a label" in notes


def test_among_several_files_a_mistake_names_its_own(report, tmp_path):
    (tmp_path / "a.txt").write_text("__label__food rain\n")
    (tmp_path / "b.txt").write_text("__label__food soup\n__label__food goal\n")
    assert places(report("topics.lexloom", "a.txt", "b.txt")[0]) == [
        "a.txt, line 1",
        "b.txt, line 2",
    ]


def test_a_language_model_reads_standard_input(report):
    page, _ = report("grammar.lexloom", "-", input="he may see two boats .\n\nboats he\n")
    assert places(page) == ["Standard input, line 1", "Standard input, line 3"]


def test_windows_are_data_for_a_language_model_only(report):
    inputs = np.random.default_rng(0).integers(0, 4, (50, 2))
    LanguageModel(epochs=1).fit_windows(inputs, inputs[:, 0], list("abcd")).save("w.lexloom")
    np.save("test_inputs.npy", inputs)
    np.save("test_targets.npy", inputs[:, 0])
    np.save("vocab.npy", list("abcd"))
    assert "Scored on 50 windows" in report("w.lexloom", "test_inputs.npy")[0]
    with pytest.raises(LexloomError, match="is a classifier"):
        report("topics.lexloom", "test_inputs.npy")
    with pytest.raises(LexloomError, match="cannot be mixed"):
        report("w.lexloom", "test_inputs.npy", "more.txt")


def test_data_without_labels_is_refused_with_advice(report, tmp_path):
    (tmp_path / "plain.txt").write_text("rain\n")
    with pytest.raises(LexloomError, match=r"has a label.*__label__"):
        report("topics.lexloom", "plain.txt")


def test_an_input_is_never_overwritten(report):
    with pytest.raises(LexloomError, match="would overwrite"):
        report("topics.lexloom", output="topics.lexloom")


def test_the_columns_that_a_model_was_trained_on_are_read(report, tmp_path):
    (tmp_path / "mail.csv").write_text("subject,body,label\n" + "red,sky,a\nblue,sky,b\n" * 9)
    data = read_dataset("mail.csv", text_column="subject")
    TextClassifier(threads=1).fit(data.texts, data.labels).save("mail.lexloom")
    assert "None: the likeliest label is right" in report("mail.lexloom", "mail.csv")[0]


def test_only_a_live_report_holds_the_model_and_both_it_and_the_command_say_so(report):
    page, notes = report("topics.lexloom")
    assert "WebAssembly" not in page and "wasm-unsafe-eval" not in page and "whole" not in notes
    page, notes = report("topics.lexloom", "--live")
    assert "holds the whole model" in page and "holds the whole model" in notes
