"""Writing records back with fields added, keeping their other fields and their order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from lexloom.datasets.columns import listing
from lexloom.datasets.compression import compressing
from lexloom.datasets.formats.delimited import write_delimited
from lexloom.datasets.formats.json_lines import json_lines, with_json_columns, with_room_in
from lexloom.datasets.formats.names import (
    DELIMITED,
    MARKUP,
    TABLE_FORMATS,
    compression_of,
    extension_of,
    format_of,
)
from lexloom.datasets.formats.parquet import with_arrow_columns, write_parquet
from lexloom.datasets.formats.plain_text import text_lines
from lexloom.datasets.formats.writing import refuse_clash, write_lines
from lexloom.datasets.formats.xlsx import write_xlsx
from lexloom.datasets.records import Batch, Columns, Fields, Findings, Records, Source, Vector
from lexloom.datasets.values import json_rows
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write

_NESTING = ("jsonl", "parquet")  # The formats in which a field can hold others.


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
    records: Records,
    fields: Fields,
    *,
    into: str | None = None,
    verbatim: bool = False,
    file: BinaryIO | None = None,
) -> int:
    """Write `path`, or the `file` open for it, and return how many formulas were escaped.

    Its format is that of its extension, or else that of the records (of `source`, if there are
    none). With no fields to add and no change of format, lines are copied as they are.
    """
    output_format(path, source, fields)  # A wrong name is refused before any reading.
    with nullcontext(file) if file else open_output(path) as file:
        records = iter(records)
        first, added = next(records, (Batch(source, [], ["text"], [[]]), [[]] * len(fields)))
        records = chain([(first, added)], records)
        name = output_format(path, first.source, fields)
        if into and name not in _NESTING:
            fields, into = {f"{into}.{field}": kind for field, kind in fields.items()}, None
        # Each JSON object names its own fields, but a table has one header.
        names = None
        if name not in ("jsonl", "text"):
            first = _converted(first, path, name, None)
            refuse_clash(names := first.names, () if into else fields, first.source)
        records = (
            (_converted(batch, path, name, names), _added_cells(added, fields, name))
            for batch, added in records
        )
        if name in DELIMITED:
            return write_delimited(file, first, records, fields, name, verbatim)
        if name == "xlsx":
            write_xlsx(file, first, records, fields)
        elif name == "parquet":
            write_parquet(file, records, fields, into)
        elif name == "jsonl":
            write_lines(file, (json_lines(*record, fields, into) for record in records))
        else:
            write_lines(file, (text_lines(batch) for batch, _ in records))
    return 0


def writable(batch: Batch, path: Path, into: str, findings: Findings) -> Batch:
    """Without the records that `into` cannot add to. Only in JSON does that vary by record."""
    if batch.source.format == "jsonl" and output_format(path, batch.source, {}) in _NESTING:
        return with_room_in(into, batch, findings)
    return batch


def write_table(path: Path, columns: Mapping[str, Sequence[Any]], verbatim: bool = False) -> int:
    """Write columns of plain values, as JSON Lines unless the name has a table's extension."""
    source, cells = Source(path, "table"), list(columns.values())
    batch = Batch(source, range(1, len(cells[0]) + 1), list(columns), cells)
    return write_records(path, source, [(batch, [])], {}, verbatim=verbatim)


def output_format(path: Path, source: Source, fields: Fields) -> str:
    named = format_of(path)
    is_copy = not fields and extension_of(path) == extension_of(source.relative)
    if named is None or (extension_of(path) in MARKUP and not (is_copy or _mirrors(path, source))):
        raise LexloomError(
            f"Cannot write {path} as that kind of file. "
            f"End its name with one of .{', .'.join(TABLE_FORMATS)}."
        )
    # Several documents in one file would lose their bounds as plain text.
    is_plain = source.format == "text" or (source.format == "documents" and _mirrors(path, source))
    tables = (name for name in (named, source.format) if name in TABLE_FORMATS)
    return next(tables, "text" if is_plain and not fields else "jsonl")


def with_columns(batch: Batch) -> Batch:
    """With every field as Python values, which JSON Lines and Parquet do not give at first."""
    if batch.source.format == "jsonl" and not batch.columns:
        return with_json_columns(batch)
    return batch if batch.arrow is None else with_arrow_columns(batch)


def _mirrors(path: Path, source: Source) -> bool:
    """Say whether `path` repeats the source's name and subfolders, as in an output folder."""
    return path.parts[-len(source.relative.parts) :] == source.relative.parts


def _added_cells(added: Columns, fields: Fields, format: str) -> Columns:
    """The added columns, with each vector as a value that the format's library knows."""
    spelled: Any = msgspec.Raw if format == "jsonl" else bytes.decode
    return [
        list(map(spelled, json_rows(column)))
        if kind is Vector and format != "parquet" and len(column)
        else column
        for column, kind in zip(added, fields.values(), strict=True)
    ]


def _converted(batch: Batch, path: Path, format: str, names: list[str] | None) -> Batch:
    """A batch as the format's writer takes it, under the `names` of the output's header if any."""
    source = batch.source
    if batch.arrow is not None and source.partition and _mirrors(path, source):
        # The names of the output's folders still give these columns.
        arrow = batch.arrow.drop_columns([key for key, _ in source.partition])
        batch = replace(batch, names=arrow.schema.names, arrow=arrow)
    # JSON Lines and Parquet are copied as they are, if the output is of their kind.
    if format != source.format or names not in (None, batch.names):
        batch = with_columns(batch)
    if names is None or batch.names == names:
        return batch
    if set(batch.names) - set(names) or len(set(batch.names)) < len(batch.names):
        raise source.error(
            batch.numbers[0] if batch.numbers else None,
            f"from about here the fields are {listing(batch.names)}, but the output's columns "
            f"are {listing(names)}. Write JSON Lines, in which records may differ.",
        )
    found = dict(zip(batch.names, batch.columns, strict=True))
    columns = [found.get(name, [None] * len(batch.numbers)) for name in names]
    return replace(batch, names=names, columns=columns, style=None)
