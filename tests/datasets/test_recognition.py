import gzip
import io
import os
import sys
import threading
import time

import pytest
from dataset_files import TABLES, add_fields, pairs, refusal, write, write_table

from lexloom import read_dataset

ROWS = [("red, ripe apple", "a"), ("blue sky", "b")]


@pytest.fixture
def pipe(monkeypatch):
    def feed(content):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return "-"

    return feed


@pytest.mark.parametrize("suffix", TABLES)
def test_a_table_is_read_as_one_from_a_pipe_or_under_another_name(tmp_path, pipe, suffix):
    data = write_table(tmp_path / f"a.{suffix}", ["text", "label"], ROWS * 2000).read_bytes()
    assert pairs(pipe(data)) == pairs(pipe(gzip.compress(data))) == ROWS * 2000
    assert pairs(write(tmp_path / "a.txt", data)) == ROWS * 2000


@pytest.mark.parametrize("suffix", TABLES)
def test_a_piped_table_keeps_its_format_on_the_way_out(tmp_path, pipe, suffix):
    data = write_table(tmp_path / f"a.{suffix}", ["text", "label"], ROWS).read_bytes()
    add_fields(pipe(data), tmp_path / "out", {}, lambda texts: [])
    assert pairs(tmp_path / "out", input_format=suffix) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff\n[\n  {\n  "text": "x y", "label": "a"}]',
        "Export of March\n\ntext;label\nx y;a\nz;b\nw;b\n",
        "text, label\nx y, a\nz, b\n",
        "sep=;\ntext;label\nx y;a\nz;b\nw;b\n",
    ],
)
def test_tables_are_recognised_as_people_save_them(pipe, content):
    assert pairs(pipe(content))[0] == ("x y", "a")


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("v1,v2,,\na,x y,,\nb,some more,,\na,and more,,\n", True),
        ("a\tx y\nb\tsome more\na\tand more\n", False),
        ("x y,a\nsome more,b\nand more,a\nthe fourth,b\nthe fifth,a\n", False),
    ],
)
def test_with_no_known_name_it_takes_a_flag_to_make_a_table(pipe, content, header):
    assert read_dataset(pipe(content)).texts == content.splitlines()
    assert pairs(pipe(content), header=header)[0] == ("x y", "a")
    assert pairs(pipe(content), input_format="csv")[0] == ("x y", "a")


@pytest.mark.parametrize(
    "lines",
    [
        [f"Well, this is line {number}" for number in range(20)],
        ["Thanks, message"],
        ["Good day", "One more, question"],
        ["\tindented", "\talso indented", "\tand this"],
        ["{braces} are text", "[so] are brackets"],
        ["这个很好,真的"] * 20,
        [f"we came,we saw {number}" for number in range(20)],
        [f"床前明月光{number},疑是地上霜" for number in "一二三四五六"],
        ["text"],
        ["text", "with a comma, unquoted"],
        ["PAR1 is a receptor"],
        ["hello,world"],
        ["Question, please?", "Yes, go on", "What, again?"],
        ["Review, again", "That is my motto.", "Well, it was"],
        ["content,marketing,seo", "I like this blog", "more words, here"],
        [f"2024-01-01 12:00:0{number},123 INFO started" for number in range(9)],
        [f"it cost {number},000 dollars" for number in range(1, 9)],
    ],
)
def test_prose_stays_lines(pipe, lines):
    assert read_dataset(pipe("\n".join(lines))).texts == lines


@pytest.mark.parametrize(
    "content",
    [
        '{"a": 1, "b": 2}\n',
        "review,comment\nx,y\n",
        "text,label\nred, ripe,a\nblue, high,b\n",
    ],
)
def test_an_unclear_table_is_refused_with_the_way_to_read_it_as_lines(pipe, content):
    assert "--input-format text" in refusal(pipe(content))
    assert read_dataset(pipe(content), input_format="text").texts == content.splitlines()


def test_flags_meant_for_a_table_beside_it_leave_prose_as_lines(pipe):
    lines = [f"Well, this is line {number}" for number in range(20)]
    assert read_dataset(pipe("\n".join(lines)), header=False, label_column=2).texts == lines


def test_label_tokens_mean_lines_unless_they_stand_under_a_header(pipe):
    assert pairs(pipe("__label__a\treview\n__label__b\tx\n" * 3))[0] == ("review", "a")
    assert pairs(pipe("text,label\nx,__label__a\n")) == [("x", "__label__a")]


def test_one_column_is_a_table_only_under_the_expected_name(pipe):
    assert read_dataset(pipe('text\n"a, b"\n')).texts == ["a, b"]
    assert read_dataset(pipe("Satz\nrot\n"), preferred_columns=["Satz"]).texts == ["rot"]
    assert read_dataset(pipe("review\nrot\n")).texts == ["review", "rot"]


@pytest.mark.parametrize(
    ("header", "column"), [("text", None), ("id,text", None), ("Satz", "Satz")]
)
def test_a_header_alone_is_no_record(pipe, header, column):
    assert read_dataset(pipe(f"{header}\n"), purpose="predict", text_column=column).texts == []


def test_a_table_is_recognised_after_any_number_of_plain_files(tmp_path):
    for number in range(150):
        write(tmp_path / f"{number}.txt", "some prose\n")
    write(tmp_path / "last.txt", "id,text\n1,a cell\n")
    assert read_dataset(tmp_path).texts == ["some prose"] * 150 + ["a cell"]


def test_a_table_is_recognised_however_slowly_it_comes(monkeypatch):
    reading, writing = os.pipe()

    def drip():
        with os.fdopen(writing, "wb", buffering=0) as file:
            for line in [
                b"March\n",
                b"label\ttext\n",
                b"a\tx y\n",
                b"b\tsome more\n",
                b"a\tand more\n",
            ]:
                file.write(line)
                time.sleep(0.02)

    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        threading.Thread(target=drip).start()
        assert pairs("-") == [("x y", "a"), ("some more", "b"), ("and more", "a")]


def test_json_under_a_code_fence_is_not_taken_for_prose(pipe):
    assert "line 1: not valid JSON in '```json'" in refusal(pipe('```json\n{"text": "x"}\n```'))


def test_json_lines_in_subfolders_are_records_whatever_their_names(tmp_path):
    write(tmp_path / "pos/1.txt", '{"text": "x", "label": "a"}\n{"text": "y", "label": "b"}\n')
    assert pairs(tmp_path) == [("x", "a"), ("y", "b")]
