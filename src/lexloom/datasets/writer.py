"""Writing records back with fields added, keeping their other fields and their order."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from lexloom.datasets.columns import listing, quote
from lexloom.datasets.formats.delimited import CsvSink, TsvSink
from lexloom.datasets.formats.json_lines import JsonLinesSink
from lexloom.datasets.formats.names import TABLE_FORMATS, compression_of, format_of
from lexloom.datasets.formats.parquet import ParquetSink
from lexloom.datasets.formats.plain_text import TextSink
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.formats.xlsx import XlsxSink
from lexloom.datasets.records import Batch, Columns, Fields, Source, Table
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write

_SINKS: dict[str, type[Sink]] = {
    "csv": CsvSink,
    "tsv": TsvSink,
    "jsonl": JsonLinesSink,
    "parquet": ParquetSink,
    "xlsx": XlsxSink,
    "text": TextSink,
}


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """An atomic write, compressed as the name says."""
    with atomic_write(path) as file, ExitStack() as stack:
        if compression := compression_of(path):
            file = stack.enter_context(xopen(file, "wb", threads=0, format=compression))
        yield file


def write_records(
    path: Path, source: Source, records: Iterable[tuple[Batch, Columns]], fields: Fields
) -> int:
    """Write one file, in the format of its extension or else of `source`. Return its row count.

    With no fields to add and no change of format, lines are copied as they are.
    """
    name = _output_format(path, source, fields)
    rows = 0
    with open_output(path) as file:
        sink = _SINKS[name](file, fields)
        try:
            names = None
            for batch, added in records:
                if fields:
                    _refuse_clash(batch, fields)
                # Each JSON object names its own fields, but a table has one header.
                if name not in ("jsonl", "text"):
                    names = batch.table().names if names is None else names
                    batch = _arranged(batch, names)
                sink.write(batch, added)
                rows += len(batch.texts)
            if names is None and name not in ("jsonl", "text"):
                empty = Batch(source, [], lambda: Table(["text"], lambda: [[]]))
                sink.write(empty, [[]] * len(fields))
        except BaseException:
            with suppress(Exception):  # The first error is the one to report.
                sink.close(finished=False)
            raise
        sink.close(finished=True)
    return rows


def _output_format(path: Path, source: Source, fields: Fields) -> str:
    named = format_of(path)
    if named is None:
        raise LexloomError(
            f"Cannot write {path} as that kind of file. "
            f"End its name with one of .{', .'.join(TABLE_FORMATS)}."
        )
    tables = (name for name in (named, source.format) if name in TABLE_FORMATS)
    return next(tables, "jsonl" if fields else "text")


def _refuse_clash(batch: Batch, fields: Fields) -> None:
    for name in batch.table().names:
        if name.strip() in fields:
            raise batch.source.error(
                None,
                f"it already has a field {quote(name)}. "
                "Name the new fields apart with --field-prefix, such as --field-prefix new_.",
            )


def _arranged(batch: Batch, names: list[str]) -> Batch:
    """Put a batch's columns in the order of the output's header, with gaps for those it lacks."""
    table = batch.table()
    if table.names == names:
        return replace(batch, table=lambda: table)
    if set(table.names) - set(names) or len(set(table.names)) < len(table.names):
        raise batch.source.error(
            batch.numbers[0] if batch.numbers else None,
            f"from about here the fields are {listing(table.names)}, but the output's columns "
            f"are {listing(names)}. Write JSON Lines, in which records may differ.",
        )
    found = dict(zip(table.names, table.columns(), strict=True))
    columns = [found.get(name, [None] * len(batch.texts)) for name in names]
    return replace(batch, table=lambda: Table(names, lambda: columns), style=None, arrow=None)
