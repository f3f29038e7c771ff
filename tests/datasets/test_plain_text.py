import os
import threading
import tracemalloc

import pytest
from dataset_files import pairs, refusal, write

from lexloom import limits, read_dataset
from lexloom.datasets import streams
from lexloom.datasets.dataset import stream_dataset
from lexloom.text.paragraphs import paragraphs

BASE = "__label__a red apple\n__label__b blue sky\n" * 20


@pytest.fixture
def text(tmp_path):
    return lambda content: write(tmp_path / "data.txt", content)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + BASE,
        BASE.rstrip(),
        BASE.replace("\n", "\r\n"),
        BASE.replace("\n", "\r"),
        BASE.replace("a red", "a\tred"),
        BASE.replace("__label__b", "\ufeff__label__b"),
        BASE.replace("__label__b blue sky", "blue sky __label__b"),
    ],
)
def test_marks_line_ends_and_the_place_of_the_label_change_nothing(text, content):
    assert pairs(text(content)) == [("red apple", "a"), ("blue sky", "b")] * 20


def test_lines_are_never_split_into_columns_or_at_other_separators(text):
    lines = ["text,label", "a\tb", "one\u2028text\x0c\x85still"]
    data = read_dataset(text("\n".join(lines)))
    assert (data.texts, data.labels) == (lines, None)


def test_prediction_keeps_blank_lines_and_removes_labels(text):
    path = text("__label__a red __label__b apple\n\nblue\n")
    assert read_dataset(path, purpose="predict").texts == ["red apple", "", "blue"]


def test_an_unlabelled_line_is_reported(text):
    data = read_dataset(text("blue\n__label__a red\n__label__c red\n"))
    assert (data.labels, data.skipped) == (["a", "c"], {"rows without a label": 1})


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("__label__a,red apple\n__label__b,blue sky\n", 1),
        (BASE + "__label__a,red apple\n", 41),
        (BASE + "__label__ a red apple\n", 41),
    ],
)
def test_a_label_that_is_not_set_off_by_one_space_is_refused(text, content, line):
    assert f"data.txt, line {line}:" in refusal(text(content))
    assert "space" in refusal(text(content))


def test_a_comma_may_be_part_of_a_label_or_the_separator(text):
    assert read_dataset(text(BASE + "__label__1,000 x\n")).labels[-1] == "1,000"
    assert read_dataset(text("__label__a,b x\n"), label_separator=",").labels == [["a", "b"]]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (["0 1", "1 0"], [["0", "1"], ["1", "0"]]),
        (["0 0", "1"], ["0", "1"]),
        (["0.5 1", "1"], [["0.5", "1"], ["1"]]),
        (["[1]", "[]"], ["[1]", "[]"]),
    ],
)
def test_label_tokens_are_names_whatever_they_look_like(text, rows, labels):
    lines = ["".join(f"__label__{name} " for name in row.split()) + "x\n" for row in rows]
    assert read_dataset(text("".join(lines))).labels == labels


def test_options_for_a_table_point_to_the_format_option(text):
    assert "--input-format" in refusal(text("red\nblue\n"), purpose="labelled")
    assert "--input-format" in refusal(text("red\nblue\n"), text_column="body")
    assert read_dataset(text("body\nx\n"), input_format="csv").texts == ["x"]


def test_an_endless_line_is_refused_at_the_limit(text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 300_000)
    assert "line 2: a record is longer" in refusal(text("short\n" + "x" * 10**6), purpose="predict")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_line_from_a_pipe_is_delivered_before_the_pipe_closes(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received, in_time = threading.Event(), []

    def type_one_line():
        with pipe.open("wb", buffering=0) as file:
            file.write(b"hi\n")
            in_time.append(received.wait(10))

    typist = threading.Thread(target=type_one_line, daemon=True)
    typist.start()
    texts = stream_dataset(pipe, purpose="predict", interactive=True).texts
    assert next(texts) == "hi"
    received.set()
    typist.join()
    assert (list(texts), in_time) == ([], [True])


def test_a_terminal_colour_code_does_not_hide_a_label(tmp_path):
    lines = "\x1b[0m__label__a red\n\x1b[1;31m\x1b[K__label__b\x1b[0m blue\n__label__a pink\n"
    assert pairs(write(tmp_path / "a.txt", lines)) == [("red", "a"), ("blue", "b"), ("pink", "a")]


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        ('<doc id="1" url="?curid=1" title="A">\nA\n</doc>\n', "WikiExtractor"),
        ('window.YTD.tweets.part0 = [\n  {\n    "tweet" : {', "Twitter"),
        ('<?xml version="1.0"?>\n<a>x</a>', "XML"),
        ("a\tred apple\nb\tblue sky\na\tred\n", "--input-format tsv"),
    ],
)
def test_the_summary_says_what_a_file_that_is_not_prose_may_be(text, content, hint):
    assert hint in read_dataset(text(content)).summary()
    assert hint not in read_dataset(text(content), input_format="text").summary()


@pytest.mark.parametrize("purpose", ["text", "auto"])
@pytest.mark.parametrize("chunk", [5000, 2**20])
def test_a_very_long_line_comes_as_paragraphs(text, monkeypatch, purpose, chunk):
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 300_000)
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk)
    line, ordinary = " ".join(f"é{number}" for number in range(100_000)), "word " * 10_000
    path = text(f"{ordinary}\n{line}\nlast")
    first, *pieces, last = stream_dataset(path, purpose=purpose).records()
    assert (first.text, last.text, last.number) == (ordinary, "last", 3)
    assert [piece.text for piece in pieces] == paragraphs(line)
    assert {piece.number for piece in pieces} == {2}


def test_a_long_line_with_a_label_or_for_prediction_stays_whole(text):
    line = "word " * 30_000 + "end"
    assert pairs(text(f"__label__a {line}\n")) == [(line, "a")]
    assert read_dataset(text(line), purpose="predict").texts == [line]


def test_a_long_line_is_read_in_bounded_memory(text, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 2**16)
    stream = stream_dataset(text("word " * 2_000_000), purpose="text")
    tracemalloc.start()
    try:
        assert sum(map(len, stream.texts)) == 10_000_000
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()
