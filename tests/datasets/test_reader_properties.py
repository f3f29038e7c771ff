"""Seeded round trips over arbitrary Unicode, and a sample of damaged files."""

import csv
import gzip
import io
import os
import random
import unicodedata
from contextlib import suppress
from unittest.mock import patch

import pytest
from dataset_files import TABLES, add_fields, write, write_table
from hypothesis import given, settings
from hypothesis import strategies as st

from lexloom import LexloomError, read_dataset
from lexloom.datasets import streams
from lexloom.datasets.dataset import stream_dataset
from lexloom.datasets.formats import csv_rows, delimited
from lexloom.datasets.records import Findings, Source
from lexloom.datasets.spans import Spans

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
        patch.object(delimited, "SAMPLE_ROWS", 2),
        patch.object(streams, "CHUNK_BYTES", chunk),
    ):
        assert read_dataset(path, purpose="predict").texts == [text for text, _ in rows]
        stream = stream_dataset(path, purpose="labelled")
        assert list(zip(list(stream.texts), stream.labels, strict=True)) == [
            (text, unicodedata.normalize("NFC", label)) for text, label in rows if text.strip()
        ]


@pytest.mark.parametrize("delimiter", ",; §")
def test_rows_and_wrong_quotes_are_those_of_the_csv_module(delimiter):
    chance, dialect = random.Random(delimiter), csv_rows.Dialect(delimiter)
    pieces = ["a", "é", "#", " ", "\0", "\x0c", "\u2028", "\\", '"', "\n", "\r", "\r\n", delimiter]
    for _ in range(400 * SCALE):
        width, file = chance.randint(1, 3), io.StringIO()
        writer = csv.writer(file, delimiter=delimiter)
        for _ in range(4):
            writer.writerow(
                "".join(chance.choices(pieces, k=chance.randrange(3))) for _ in range(width)
            )
        text, at = file.getvalue(), chance.randrange(file.tell())
        text = text[:at] + chance.choice(pieces) * chance.randrange(2) + text[at:]
        lines = text.encode().splitlines(keepends=True)
        blocks = csv_rows.read_blocks(
            iter([Spans.lines_of(text.encode())]), 1, dialect, Source(None, "csv"), Findings()
        )
        try:
            rows = csv.reader(map(bytes.decode, lines), delimiter=delimiter, strict=True)
            expected = [(tuple(row), rows.line_num) for row in rows]
        except csv.Error:
            with pytest.raises(LexloomError, match="a quote opens here"):
                list(blocks)
        else:
            assert expected == [
                (row, number + len(record.splitlines()) - 1)
                for block in blocks
                for row, number, record in zip(block.rows, block.numbers, block.lines, strict=True)
            ]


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
    add_fields(path, folder / f"out.{suffix}", {"n": int}, lambda batch: [list(map(len, batch))])
    assert read_dataset(folder / f"out.{suffix}", purpose="predict").texts == written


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
