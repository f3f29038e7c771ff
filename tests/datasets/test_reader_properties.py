"""Seeded round trips over arbitrary Unicode, and a sample of damaged files."""

import csv
import gzip
import os
import random
import unicodedata
from contextlib import suppress
from unittest.mock import patch

import pytest
from dataset_files import TABLES, add_fields, batches, write, write_table
from hypothesis import given, settings
from hypothesis import strategies as st

from lexloom import LexloomError, read_dataset
from lexloom.datasets import streams
from lexloom.datasets.dataset import stream_dataset
from lexloom.datasets.formats import csv_rows

# Raise these with LEXLOOM_FUZZ=50 for a long run.
SCALE = int(os.environ.get("LEXLOOM_FUZZ", "1"))
quick = settings(max_examples=30 * SCALE, derandomize=True, deadline=None, database=None)

characters = st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from('",;\t\r\n ')
texts = st.text(characters, max_size=20)
labels = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
@quick
@given(rows=st.lists(st.tuples(texts, labels), max_size=8), chunk=st.integers(1, 64))
def test_any_table_reads_back_wherever_its_chunks_end(folder, suffix, rows, chunk):
    rows = [("first", "a"), *rows]
    path = write_table(folder / f"table.{suffix}", ["text", "label"], rows)
    with (
        patch.object(csv_rows, "SAMPLE_ROWS", 2),
        patch.object(streams, "CHUNK_BYTES", chunk),
    ):
        assert read_dataset(path, purpose="predict").texts == [text for text, _ in rows]
        stream = stream_dataset(path, purpose="labelled")
        assert list(zip(list(stream.texts), stream.labels, strict=True)) == [
            (text, unicodedata.normalize("NFC", label)) for text, label in rows if text.strip()
        ]


PIECES = [*"aé01 ,;\t|'=@#\\\0\x0c\u2028\ufeff", '"', '"', "\n", "\n", "\r", "\r\n", "text"]


def csv_rows_of(path, delimiter):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter, strict=True))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", csv_rows.DELIMITERS)
def test_whatever_the_csv_module_writes_reads_back_and_is_passed_on(folder, delimiter, quoting):
    chance, suffix = random.Random(delimiter), "tsv" if delimiter == "\t" else "csv"
    path, output = folder / f"written.{suffix}", folder / f"passed.{suffix}"
    for _ in range(60 * SCALE):
        names = chance.choice([["text"], ["text", "label"], ["label", "note", "text"]])
        rows = [
            ["".join(chance.choices(PIECES, k=chance.randrange(8))) for _ in names]
            for _ in range(chance.randrange(9))
        ]
        if len(names) == 1:  # A cell of only another delimiter would pass for an empty row.
            rows = [row for row in rows if not row[0].strip() or row[0].strip(",;|\t \x0c\u2028")]
        rows.append(["last"] * len(names))  # Empty rows below a table are no records.
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([names, *rows])
        with (
            patch.object(csv_rows, "SAMPLE_ROWS", 200 if len(names) == 1 else 2),
            patch.object(streams, "CHUNK_BYTES", chance.randint(1, 200)),
        ):
            read = [list(row) for b in batches(path) for row in zip(*b.columns, strict=True)]
            add_fields(path, output, {"n": str}, lambda texts: [texts], verbatim=True)
        assert read == rows
        if len(names) > 1:  # One column does not show its delimiter.
            passed = [[*row, row[names.index("text")]] for row in rows]
            assert csv_rows_of(output, delimiter)[1:] == passed


@pytest.mark.parametrize("delimiter", ",;|")
def test_wrong_quotes_are_those_of_the_csv_module(folder, delimiter):
    chance = random.Random(delimiter)
    for _ in range(100 * SCALE):
        body = "".join(chance.choices(["a", '"', "\n", "\r\n", " "], k=chance.randrange(9)))
        path = write(folder / "quotes.csv", f"text{delimiter}note\n{body}")
        try:
            expected = [row[0] for row in csv_rows_of(path, delimiter)[1:] if "".join(row).strip()]
        except csv.Error:
            with pytest.raises(LexloomError, match="a quote opens here"):
                list(batches(path))
        else:
            assert [text for batch in batches(path) for text in batch.texts] == expected


@quick
@given(
    lines=st.lists(
        texts.map(lambda text: text.replace("\r", "").replace("\n", "")).filter(
            lambda text: "__label__" not in text.lower()  # Such a token is a label, and not text.
        )
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-16-le", "gb18030"]),
    chunk=st.integers(1, 64),
)
def test_any_lines_read_back_wherever_their_chunks_end(folder, lines, end, encoding, chunk):
    content = "\ufeff" + "".join(line + end for line in lines)
    path = write(folder / "lines.txt", content.encode(encoding))
    with patch.object(streams, "CHUNK_BYTES", chunk):
        assert read_dataset(path, purpose="predict", encoding=encoding).texts == lines


@pytest.mark.parametrize("suffix", TABLES)
@quick
@given(written=st.lists(texts.filter(str.strip), max_size=5))
def test_any_text_survives_the_writer(folder, suffix, written):
    path = write_table(folder / "in.jsonl", ["text"], [[text] for text in written])
    output = folder / f"out.{suffix}"
    add_fields(path, output, {"n": int}, lambda batch: [list(map(len, batch))], verbatim=True)
    assert read_dataset(output, purpose="predict").texts == written


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", [*TABLES, "txt", "csv.gz", "json"])
def test_a_damaged_file_raises_nothing_but_our_error(folder, suffix):
    rows = [(1, 'a "red",\napple', "a"), (2, "blue café", "b"), (3, "", "a")]
    path = folder / f"damaged.{suffix}"
    whole = {
        "txt": b"__label__a red apple\n__label__b __label__a blue\n\n",
        "csv.gz": gzip.compress(b"a,red apple\nb,blue sky\na,red\n", mtime=0),
        "json": b'[{"text": "x", "label": ["a", 1]},\n{"text": null}]',
    }.get(suffix) or write_table(path, ["id", "text", "label"], rows).read_bytes()
    chance = random.Random(suffix)
    for _ in range(60 * SCALE):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data) + 1)
            piece = chance.choice([chance.randbytes(1), *(bytes([b]) for b in b'",;\t\r\n[]{}0 ')])
            data[at : at + chance.choice([0, 1, 1, 1, 9, len(data)])] = piece
        write(path, bytes(data))
        with suppress(LexloomError):
            read_dataset(path, header=chance.choice([None, None, True, False]))
        with suppress(LexloomError):
            output = folder / f"out.{chance.choice(TABLES)}"
            add_fields(path, output, {"n": int}, lambda batch: [list(map(len, batch))])
