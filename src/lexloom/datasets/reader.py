"""The one reader: any inputs in, batches of records out, with nothing left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from lexloom.datasets.cells import CellReader
from lexloom.datasets.formats.delimited import read_delimited
from lexloom.datasets.formats.json_lines import read_json_lines
from lexloom.datasets.formats.parquet import read_parquet
from lexloom.datasets.formats.plain_text import read_documents, read_lines
from lexloom.datasets.formats.xlsx import read_xlsx
from lexloom.datasets.headers import SAMPLE_ROWS
from lexloom.datasets.recognition import recognised_format
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.streams import open_bytes, peek
from lexloom.errors import LexloomError

_READERS = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "jsonl": read_json_lines,
    "parquet": read_parquet,
    "xlsx": read_xlsx,
    "text": read_lines,
}


def read_batches(
    sources: Sequence[Source], options: ReadOptions, findings: Findings
) -> Iterator[Batch]:
    """Yield every record in order. A table with no rows gives one empty batch, for its columns."""
    cells = CellReader(options, findings)
    for name, group in groupby(sources, lambda source: source.format):
        if name == "documents":
            yield from read_documents(list(group), cells)
        else:
            for source in group:
                yield from _read_file(source, cells)


def _read_file(source: Source, cells: CellReader) -> Iterator[Batch]:
    options, name = cells.options, source.format
    with open_bytes(source) as stream:
        if name == "text" and not options.input_format and not stream.isatty():
            head, stream = peek(stream, source, lines=1 if options.interactive else SAMPLE_ROWS)
            name = recognised_format(head, options)
        try:
            for batch in _READERS[name](stream, replace(source, format=name), cells):
                if source.is_in_head:  # A writer still takes its columns from these batches.
                    cells.findings.skipped.clear()
                    cells.findings.suspect.clear()
                yield batch.select([False] * len(batch.numbers)) if source.is_in_head else batch
        except LexloomError as error:
            if name == source.format:
                raise
            note = f"It was taken for {name} by its first lines; --input-format text prevents that."
            raise LexloomError(f"{error} {note}") from error
