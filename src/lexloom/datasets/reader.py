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
from lexloom.datasets.recognition import Recogniser
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.streams import not_text, open_bytes, peek
from lexloom.datasets.values import SURROGATE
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
    for batch in _read(sources, options, findings):
        yield _decodable(batch, options, findings) if findings.undecodable else batch


def _read(sources: Sequence[Source], options: ReadOptions, findings: Findings) -> Iterator[Batch]:
    cells = CellReader(options, findings)
    recogniser = Recogniser(options)
    for name, group in groupby(sources, lambda source: source.format):
        if name == "documents":
            yield from read_documents(list(group), cells)
        else:
            for source in group:
                yield from _read_file(source, cells, recogniser)


def _read_file(source: Source, cells: CellReader, recogniser: Recogniser) -> Iterator[Batch]:
    with open_bytes(source) as stream:
        name = source.format
        if name == "text" and not cells.options.input_format and not stream.isatty():
            head, stream = peek(stream, source)
            name = recogniser.format_of(head)
        try:
            yield from _READERS[name](stream, replace(source, format=name), cells)
        except LexloomError as error:
            if name == source.format or "--input-format" in str(error):
                raise
            raise LexloomError(
                f"{error} It was read as {name}, which it looks like. "
                "For one text on each line, give --input-format text."
            ) from error


def _decodable(batch: Batch, options: ReadOptions, findings: Findings) -> Batch:
    """Set aside whole records, since in CSV a bad line may be only a part of one."""
    if not batch.lines or batch.source.format == "jsonl":
        return batch
    keep = [not SURROGATE.search(line) for line in batch.lines]
    for number, line, good in zip(batch.numbers, batch.lines, keep, strict=True):
        if not good:
            findings.reject(batch.source, number, not_text(options.encoding), line)
    return batch.select(keep)
