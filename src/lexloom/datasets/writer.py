"""Writing records back with fields added, keeping their other fields and their order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from lexloom.datasets.columns import listing
from lexloom.datasets.compression import compressing
from lexloom.datasets.formats.delimited import CsvSink, TsvSink
from lexloom.datasets.formats.json_lines import JsonLinesSink
from lexloom.datasets.formats.names import TABLE_FORMATS, compression_of, format_of
from lexloom.datasets.formats.parquet import ParquetSink, table_of
from lexloom.datasets.formats.plain_text import TextSink
from lexloom.datasets.formats.sink import Sink, refuse_clash
from lexloom.datasets.formats.xlsx import XlsxSink
from lexloom.datasets.records import Batch, Columns, Fields, Source, Table, Vector
from lexloom.datasets.values import json_rows
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write

_NESTING = ("jsonl", "parquet")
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
            file = stack.enter_context(compressing(file, compression))
        yield file


def write_records(
    path: Path,
    source: Source,
    records: Iterable[tuple[Batch, Columns]],
    fields: Fields,
    *,
    into: str | None = None,
    verbatim: bool = False,
) -> int:
    """Write one file, and return how many of its cells were escaped as formulas.

    Its format is that of its extension, or else that of the records (of `source`, if there are
    none). With no fields to add and no change of format, lines are copied as they are.
    """
    output_format(path, source, fields)  # A wrong name is refused before any reading.
    with open_output(path) as file:
        records = iter(records)
        empty = Batch(source, [], lambda: Table(["text"], lambda: [[]]))
        first = next(records, (empty, [[]] * len(fields)))
        name = output_format(path, first[0].source, fields)
        if into and name not in _NESTING:
            fields, into = {f"{into}.{field}": kind for field, kind in fields.items()}, None
        # Each JSON object names its own fields, but a table has one header.
        names = None if name in ("jsonl", "text") else _in_place(first[0], path).table().names
        if names and not into:
            refuse_clash(names, fields, first[0].source)
        sink = _SINKS[name](file, fields, into, verbatim)
        try:
            for batch, added in chain([first], records):
                batch = _in_place(batch, path)
                if names is not None:
                    batch = _arranged(batch, names)
                sink.write(batch, list(map(partial(_cells, name), added, fields.values())))
        except BaseException:
            with suppress(Exception):  # The first error is the one to report.
                sink.close(finished=False)
            raise
        sink.close(finished=True)
    return sink.escaped


def write_table(path: Path, columns: Mapping[str, Sequence[Any]], verbatim: bool = False) -> int:
    """Write columns of plain values, as JSON Lines unless the name has a table's extension."""
    table = Table(list(columns), lambda: list(columns.values()))
    rows = len(table.columns()[0])
    source = Source(path, "table")
    batch = Batch(source, range(1, rows + 1), lambda: table, [""] * rows)
    return write_records(path, source, [(batch, [])], {}, verbatim=verbatim)


def output_format(path: Path, source: Source, fields: Fields) -> str:
    named = format_of(path)
    if named is None:
        raise LexloomError(
            f"Cannot write {path} as that kind of file. "
            f"End its name with one of .{', .'.join(TABLE_FORMATS)}."
        )
    # Several documents in one file would lose their bounds as plain text.
    is_plain = source.format == "text" or (source.format == "documents" and _mirrors(path, source))
    tables = (name for name in (named, source.format) if name in TABLE_FORMATS)
    return next(tables, "text" if is_plain and not fields else "jsonl")


def _mirrors(path: Path, source: Source) -> bool:
    """Say whether `path` repeats the source's name and subfolders, as in an output folder."""
    return path.parts[-len(source.relative.parts) :] == source.relative.parts


def _cells(format_name: str, column: Any, kind: Any) -> Any:
    """An added column, as values that the format's library knows."""
    if kind is not Vector or format_name == "parquet":
        return column
    rows = json_rows(column) if len(column) else []
    return list(map(msgspec.Raw if format_name == "jsonl" else bytes.decode, rows))


def _in_place(batch: Batch, path: Path) -> Batch:
    """Leave out of a Parquet file the columns that the names of its new folders still give."""
    source = batch.source
    if batch.arrow is None or not (source.partition and _mirrors(path, source)):
        return batch
    arrow = batch.arrow.drop_columns([key for key, _ in source.partition])
    return replace(batch, arrow=arrow, table=partial(table_of, arrow, source))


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
