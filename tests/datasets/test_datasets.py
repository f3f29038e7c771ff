import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tracemalloc

import pytest
from dataset_files import TABLES, pairs, refusal, write, write_table
from xopen import xopen

from lexloom import limits, read_dataset
from lexloom.datasets.dataset import stream_dataset

ROWS = [("red, ripe apple", "a"), ('a "blue"\nsky', "b"), ("这个很好", "a")]
CSV = "text,label\nred apple,a\nblue sky,b\n"
PAIRS = [("red apple", "a"), ("blue sky", "b")]


@pytest.fixture(params=TABLES)
def table(request, tmp_path):
    path = tmp_path / f"data.{request.param}"
    return lambda rows, names=("text", "label"): write_table(path, names, rows)


def test_every_table_format_gives_the_same_dataset(table):
    assert pairs(table(ROWS)) == ROWS
    assert len(read_dataset(table(ROWS))) == 3


def test_labels_and_texts_that_look_like_missing_values_survive_as_typed(table):
    rows = [("None", "Home Office"), ("NA", "007"), ("nan", "NA"), ("null", "null")]
    assert pairs(table(rows)) == rows


def test_stray_spaces_and_decomposed_accents_do_not_make_new_labels(table):
    rows = [("x", "café"), ("y", " café\u00a0"), ("z", "cafe\u0301")]
    assert read_dataset(table(rows)).labels == ["café"] * 3


def test_labels_that_look_alike_are_kept_apart_with_a_warning(table):
    with pytest.warns(UserWarning, match="'good' .2. and 'Good.' .1. look alike"):
        data = read_dataset(table([("x", "good"), ("y", "good"), ("z", "Good.")]))
    assert data.labels == ["good", "good", "Good."]
    assert "look alike" in data.summary()


def test_training_skips_and_counts_empty_and_unlabelled_rows(table):
    data = read_dataset(table([("x", "a"), (None, "a"), ("  ", "b"), ("y", None), ("z", "b")]))
    assert (data.texts, data.labels) == (["x", "z"], ["a", "b"])
    assert data.skipped == {"rows without text": 2, "rows without a label": 1}
    first, second = data.summary().splitlines()
    assert first.startswith("Read 2 rows with 2 labels from ")
    assert second == "Skipped 2 rows without text, 1 row without a label."


def test_text_only_keeps_unlabelled_rows_and_prediction_keeps_every_row(table):
    path = table([("x", "a"), (None, None), ("y", None)])
    text, predict = (read_dataset(path, purpose=purpose) for purpose in ("text", "predict"))
    assert (text.texts, text.labels) == (["x", "y"], None)
    assert (predict.texts, predict.labels) == (["x", "", "y"], None)


def test_a_table_without_labels_has_none_unless_they_are_required(table):
    path = table([("x", 1), ("y", 2)], ["text", "id"])
    assert read_dataset(path).labels is None
    assert "1 'text', 2 'id'" in refusal(path, purpose="labelled")
    assert "--label-column" in refusal(path, purpose="labelled")


def test_one_row_with_several_labels_makes_every_label_a_list(table):
    path = table([("x", "a"), ("y", "a| b|a|")])
    assert read_dataset(path, label_separator="|").labels == [["a"], ["a", "b"]]
    with pytest.warns(UserWarning, match="--label-separator"):
        read_dataset(path)


def test_columns_are_found_by_usual_names_in_any_case(table):
    assert pairs(table([("a", 1, "x")], ["CATEGORY ", "id", "Review Text"])) == [("x", "a")]
    assert pairs(table([("t", "x", "a")], ["title", "text", "label"])) == [("x", "a")]


def test_columns_are_chosen_by_name_or_by_number_from_one(table):
    path = table([("x", "a", "y", "b")], ["text", "label", "Satz", "Art"])
    assert pairs(path, text_column="satz", label_column="Art") == [("y", "b")]
    assert pairs(path, text_column=3, label_column="4") == [("y", "b")]
    assert "--text-column 0 matches no column" in refusal(path, text_column=0)
    assert "3 'Satz'" in refusal(path, label_column="kind")
    assert "same column" in refusal(path, text_column=1, label_column=1)


def test_ambiguous_columns_are_listed_with_the_option(table):
    message = refusal(table([("x", "y", "a")], ["review", "comment", "label"]))
    assert "'review' or 'comment'" in message
    assert "--text-column" in message


def test_an_input_with_no_rows_is_refused_except_for_prediction(table):
    assert "no text" in refusal(table([]))
    assert read_dataset(table([]), purpose="predict").texts == []


def test_too_many_labels_are_refused_at_the_row(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABELS", 3)
    message = refusal(table([("x", f"id{index}") for index in range(9)]))
    assert "more than 3 different labels" in message
    assert "--label-column" in message


def test_a_record_over_the_limit_is_refused(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 1000)
    assert "limit of 1,000" in refusal(table([("x " * 2000, "a")]))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files_are_read_and_cut_ones_refused(tmp_path, suffix):
    path = tmp_path / f"data.csv.{suffix}"
    with xopen(path, "wb", threads=0) as file:
        file.write(CSV.encode())
    assert pairs(path) == PAIRS
    assert pairs(write(tmp_path / f"DATA2.CSV.{suffix.upper()}", path.read_bytes())) == PAIRS
    assert "cut short" in refusal(write(path, path.read_bytes()[:-6]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_table_on_standard_input_is_lines_only_if_asked(monkeypatch, pack):
    def feed():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(CSV.encode()))))

    feed()
    assert read_dataset("-", input_format="text").texts == CSV.splitlines()
    feed()
    assert pairs("-") == PAIRS
    assert not sys.stdin.closed


def test_another_encoding_is_read_only_when_named(tmp_path):
    path = write(tmp_path / "data.csv", (CSV + "x,a\n" * 40_000 + "café,a\n").encode("cp1252"))
    assert "data.csv, line 40004" in refusal(path)
    assert "--encoding" in refusal(path)
    assert read_dataset(path, encoding="cp1252").texts[-1] == "café"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32-be"])
def test_wide_encodings_are_never_garbled(tmp_path, encoding):
    path = write(tmp_path / "data.csv", CSV.encode(encoding))
    assert "--encoding" in refusal(path)
    assert pairs(path, encoding=encoding) == PAIRS


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "hex"}, "--encoding"),
        ({"input_format": "yaml"}, "--input-format"),
        ({"label_separator": ""}, "--label-separator"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, named):
    assert named in refusal(write(tmp_path / "data.csv", CSV), **options)


def test_a_stream_fills_its_labels_as_its_texts_are_read(tmp_path):
    path = write(tmp_path / "data.txt", "__label__a x\n__label__a __label__b y\n")
    stream = stream_dataset(path, purpose="labelled")
    labels = stream.labels
    assert labels == []
    assert list(stream.texts) == ["x", "y"]
    assert labels == [["a"], ["a", "b"]]
    assert (stream.rows, stream.label_counts) == (2, {"a": 2, "b": 1})


def test_a_stream_holds_neither_the_text_nor_a_string_for_each_label(tmp_path, monkeypatch):
    monkeypatch.setattr("lexloom.datasets.streams.CHUNK_BYTES", 2**16)
    path = write(tmp_path / "data.csv", "text,label\n" + ("word " * 400 + ",good\n") * 5000)
    stream = stream_dataset(path, purpose="labelled")
    tracemalloc.start()
    try:
        assert sum(1 for _ in stream.texts) == 5000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 3
    assert len(set(map(id, stream.labels))) == 1


def test_the_reader_imports_nothing_heavy():
    code = (
        "import sys, lexloom.datasets.writer;"
        "assert not {'numpy', 'numba', 'pyarrow', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("module", "extra"), [("pyarrow", "parquet"), ("openpyxl", "xlsx")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in refusal(write(tmp_path / f"data.{extra}", "x"))


def test_records_are_the_kept_rows_with_their_places(tmp_path):
    table = write(tmp_path / "a.csv", 'text,label\n"two\nlines",a\n,a\nx,\ny,b\n')
    array = write(tmp_path / "b.json", '[{"text": ""}, {"text": "z", "label": ["a", "b"]}]')
    files = [write(tmp_path / f"folder/{label}/1.txt", "w") for label in "ab"]
    stream = stream_dataset([table, array, tmp_path / "folder"], purpose="labelled")
    assert [(source.path, *rest) for source, *rest in stream.records()] == [
        (table, "line", 2, "two\nlines", "a", 2),
        (table, "line", 6, "y", "b", 5),
        (array, "record", 2, "z", ("a", "b"), None),
        (files[0], "line", 1, "w", "a", None),
        (files[1], "line", 1, "w", "b", None),
    ]
    assert stream.skipped == {"rows without text": 2, "rows without a label": 1}
