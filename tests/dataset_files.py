"""Small data files in each format, written by other libraries than the one under test."""

import csv
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from lexloom import LexloomError, read_dataset
from lexloom.datasets.dataset import stream_dataset
from lexloom.datasets.reader import read_batches
from lexloom.datasets.writer import write_records

TABLES = ["csv", "tsv", "jsonl", "parquet", "xlsx"]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_table(path, names, rows):
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, "excel" if path.suffix == ".csv" else "excel-tab").writerows(
                [names, *rows]
            )
    elif path.suffix == ".jsonl":
        records = (dict(zip(names, row, strict=True)) for row in rows)
        write(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    elif path.suffix == ".parquet":
        columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
    else:
        book = openpyxl.Workbook()
        for row in [names, *rows]:
            book.active.append(row)
        book.save(path)
    return path


def pairs(paths, **options):
    data = read_dataset(paths, **options)
    return list(zip(data.texts, data.labels, strict=True))


def refusal(paths, **options):
    with pytest.raises(LexloomError) as caught:
        read_dataset(paths, **options)
    return str(caught.value)


def batches(paths, **options):
    stream = stream_dataset(paths, purpose="predict", **options)
    return read_batches(stream.sources, stream.options, stream.findings)


def add_fields(paths, output, fields, compute, into=None, verbatim=False, **options):
    """Copy every record to one file, with the columns that `compute` gives for its texts."""
    source = stream_dataset(paths, purpose="predict", **options).sources[0]
    records = ((batch, compute(batch.texts)) for batch in batches(paths, **options))
    return write_records(output, source, records, fields, into=into, verbatim=verbatim)
