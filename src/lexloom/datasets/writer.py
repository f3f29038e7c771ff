"""Writing records back with fields added, keeping their other fields and their order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from xopen import xopen

from lexloom.datasets.columns import listing, quote
from lexloom.datasets.formats.line_sinks import CsvSink, JsonLinesSink, TextSink, TsvSink
from lexloom.datasets.formats.names import TABLE_FORMATS, compression_of, format_of
from lexloom.datasets.formats.parquet import ParquetSink
from lexloom.datasets.formats.xlsx import XlsxSink
from lexloom.datasets.records import Batch, Source
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write

# The name and type of each added field: str, float, int, bool, or a list of one, as list[str].
Fields = Mapping[str, Any]
# One column of values for each added field.
Columns = Sequence[Sequence[Any]]


class Sink(Protocol):
    def write(self, batch: Batch, added: Columns) -> None: ...
    def close(self, finished: bool) -> None: ...


_SINKS: dict[str, Callable[[BinaryIO, Fields], Sink]] = {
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
                _refuse_clash(batch, fields)
                names = batch.names if names is None else names
                # Each JSON object names its own fields, but a table has one header.
                if name not in ("jsonl", "text") and batch.names != names:
                    batch = _rearranged(batch, names)
                sink.write(batch, added)
                rows += len(batch.texts)
            if names is None:
                sink.write(Batch(source, [], None, [], ["text"], lambda: [[]]), [[]] * len(fields))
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
    for name in batch.names:
        if name.strip() in fields:
            raise batch.source.error(
                None,
                f"it already has a field {quote(name)}. "
                "Name the new fields apart with --field-prefix, such as --field-prefix new_.",
            )


def _rearranged(batch: Batch, names: list[str]) -> Batch:
    """Put a batch's columns in the order of the output's header, with gaps for those it lacks."""
    if set(batch.names) - set(names) or len(set(batch.names)) < len(batch.names):
        raise batch.source.error(
            batch.numbers[0] if batch.numbers else None,
            f"from about here the fields are {listing(batch.names)}, but the output's columns "
            f"are {listing(names)}. Write JSON Lines, in which records may differ.",
        )
    found = dict(zip(batch.names, batch.columns(), strict=True))
    columns = [found.get(name, [None] * len(batch.texts)) for name in names]
    return replace(batch, names=names, columns=partial(list, columns), lines=None, arrow=None)
