"""The one reader: any inputs in, batches of records out, with nothing left out."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from lexloom.io.cells import LabelReader
from lexloom.io.delimited import read_delimited
from lexloom.io.json_lines import read_json_lines
from lexloom.io.parquet import read_parquet
from lexloom.io.plain_text import read_documents, read_lines
from lexloom.io.records import Batch, Findings, ReadOptions, Source
from lexloom.io.xlsx import read_xlsx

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
    labels = LabelReader(options.label_separator)
    for name, group in groupby(sources, lambda source: source.format):
        if name == "documents":
            yield from read_documents(list(group), options, labels)
        else:
            for source in group:
                yield from _READERS[name](source, options, labels, findings)
