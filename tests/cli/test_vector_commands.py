"""`similar`, `map` and `export`, which take a model or a vector file alike."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lexloom import LexloomError, WordVectors
from lexloom.vectors.writer import FORMATS


@pytest.fixture(autouse=True)
def glove(folder):
    Path("glove.txt").write_text("he 1 0 0\nhis 1 1 0\nthey 0 0 1\ntheir 0 1 1\nnull 0 0 0\n")


def test_similar_lists_what_python_lists(run, models, grammar_model):
    found = json.loads(run("similar lm three -k 3 --json").stdout)
    assert [tuple(row.values()) for row in found] == grammar_model.vectors.most_similar("three", 3)


def test_similar_reads_glove_with_its_first_word_and_a_zero_vector(run):
    assert run("similar glove.txt he").stdout.split()[:2] == ["his", "0.7071"]
    assert "nan" not in run("similar glove.txt null").stdout


def test_three_words_are_an_analogy(run, refused):
    assert run("similar glove.txt he his they -k 1").stdout.split()[0] == "their"
    assert "three for an analogy" in refused("similar glove.txt he his")


def test_an_unknown_word_gets_close_spellings(refused):
    assert "'their'" in refused("similar glove.txt theirs")


@pytest.mark.parametrize(
    ("line", "opening"),
    [
        ("lm --words 14 -o map.png", b"\x89PNG"),
        ("topics --words 3 -o map.svg", b"<?xml"),
        ("glove.txt --word he -o map.pdf", b"%PDF"),
        ("glove.txt --title Pronouns -o map.html", b"<!"),
    ],
)
def test_map_writes_the_format_of_the_extension(run, models, line, opening):
    assert run(f"map {line}").stdout == ""
    assert Path(line.split()[-1]).read_bytes().startswith(opening)


def test_map_refuses_other_formats(refused):
    assert ".png" in refused("map glove.txt -o map.jpg")


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_exported_vectors_read_back(run, models, grammar_model, format):
    run(f"export lm -o out --format {format} --limit 9")
    assert np.array_equal(WordVectors.load("out").matrix, grammar_model.vectors.matrix[:9])


def test_export_to_the_projector_makes_a_folder(run):
    run("export glove.txt -o board --format projector")
    assert Path("board/metadata.tsv").read_text().split()[0] == "he"


def test_export_names_every_format(run, refused):
    for text in (run("export --help").stdout, refused("export glove.txt -o out --format csv")):
        assert all(format in text for format in FORMATS)


def test_a_warning_is_a_plain_note(run):
    Path("spaced.txt").write_text("2 2\nold 1 0\nnew york 0 1\n")
    assert "Note: This format cannot hold white space" in run("export spaced.txt -o out").stderr


@pytest.mark.parametrize("command", ["export", "map", "curves"])
def test_no_command_overwrites_its_input(refused, models, command):
    Path("lm").rename("lm.png")
    assert "would overwrite" in refused(f"{command} lm.png -o lm.png")


def test_a_bin_name_is_exported_as_binary(run, models):
    run("export lm -o named.bin")
    run("export lm -o chosen --format word2vec-binary")
    assert Path("named.bin").read_bytes() == Path("chosen").read_bytes()


@pytest.mark.parametrize(
    "name", ["m.onnx", "m.ONNX.gz", "m.safetensors", "m.bin.pt", "m.csv", "m.7z"]
)
def test_a_name_that_promises_another_format_is_refused(refused, name):
    assert "--format" in refused(f"export glove.txt -o {name}")
    with pytest.raises(LexloomError, match=r"does not write.*\.mjs or \.wasm"):
        WordVectors.load("glove.txt").save(name)
    assert not Path(name).exists()


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *((name, "word2vec") for name in ("out", "a.gz", "a.bin.txt", "a.6B.50d", "a.v2", "a.VEC")),
        ("a.bin.xz", "word2vec-binary"),
        ("a.glove", "glove"),
    ],
)
def test_the_name_decides_the_format(run, name, format):
    assert f"as {format}:" in run(f"export glove.txt -o {name}").stderr


def test_eval_names_the_column_of_the_ratings(run, refused):
    Path("pairs.csv").write_text("w1,w2,ann,bo\nhe,his,1,9\nhe,they,9,1\n")
    assert "--label-column" in refused("eval glove.txt pairs.csv")
    shown = run("eval glove.txt pairs.csv --label-column bo").stdout
    assert " 1.000" in shown and "column bo" in shown


def test_vectors_never_replace_a_model(refused, models):
    before = Path("topics").read_bytes()
    assert "is a model" in refused("export lm -o topics")
    assert Path("topics").read_bytes() == before


def test_eval_scores_a_vector_file_on_pairs_and_on_questions(run):
    Path("pairs.tsv").write_text("he\this\t9\nhe\tthey\t1\nhe\tshe\t5\n")
    Path("questions.txt").write_text(": pronouns\nhe his they their\n")
    rows = [
        line.split() for line in run("eval glove.txt pairs.tsv questions.txt").stdout.splitlines()
    ]
    assert rows[1] == ["pairs.tsv", "Spearman", "1.000", "2", "3"]
    assert rows[3] == ["pronouns", "accuracy", "100.0%", "1", "1"]


@pytest.mark.parametrize("model", ["lm", "topics"])
def test_eval_scores_any_models_vectors(run, models, model):
    a, b, *_, c = WordVectors.load(model).words
    Path("pairs.txt").write_text(f"{a} {b} 1.5\n{a} {c} 2\n")
    scores = json.loads(run(f"eval {model} pairs.txt --vectors --json").stdout)
    assert (abs(scores["score"]), scores["covered"]) == pytest.approx((1, 2))


@pytest.mark.parametrize("text", ["he may see boats\n", "room number 101\n", ": ok\na b c d\n"])
def test_text_that_looks_like_word_tests_is_text_to_a_language_model(run, models, text):
    Path("short.txt").write_text(text * 3)
    assert "perplexity" in run("eval lm short.txt").stdout


def test_a_figure_is_drawn_whatever_backend_jupyter_has_named():
    command = [sys.executable, "-m", "lexloom", "map", "glove.txt", "-o", "map.png"]
    subprocess.run(command, check=True, env=os.environ | {"MPLBACKEND": "inline"})
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
