"""CSV and TSV, read and written."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from operator import itemgetter, sub
from types import SimpleNamespace
from typing import BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.formats.csv_fitting import RowFitter
from lexloom.datasets.formats.csv_rows import (
    DELIMITERS,
    Block,
    Dialect,
    find_dialect,
    read_blocks,
)
from lexloom.datasets.formats.names import DELIMITED
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.headers import SAMPLE_ROWS, find_table, is_blank
from lexloom.datasets.records import (
    Batch,
    Columns,
    CsvStyle,
    Findings,
    ReadOptions,
    Source,
    Table,
    transpose,
)
from lexloom.datasets.streams import Lines
from lexloom.datasets.values import cell_texts, escape_formulas, unescape_formulas

# Each row is a list. In larger batches they live long enough to set off full garbage collections,
# which made reading a third slower.
_CHUNK_BYTES = 2**16
# Excel reads the delimiter from a first line such as `sep=;`.
_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    options, findings = cells.options, cells.findings
    file = Lines(stream, source, options, _CHUNK_BYTES)
    dialect, blocks = _open_blocks(file, options, findings)
    head = Block()
    for block in blocks:
        head.extend(block)
        if len(head.rows) >= SAMPLE_ROWS and not all(map(is_blank, block.rows)):
            break
    first = next((index for index, row in enumerate(head.rows) if not is_blank(row)), None)
    if first is None:
        return

    start, layout = find_table(head.rows[: first + SAMPLE_ROWS], source, options, findings)
    header_line = head.lines[start - 1] if start else ""
    line_end = "\r\n" if head.lines[first].endswith("\r\n") else "\n"
    style = CsvStyle(dialect.delimiter, line_end, file.byte_order_mark, header_line)
    header = head.rows[start - 1] if start else []
    body = head.cut(start)
    fitter = RowFitter(layout, header, body.rows, dialect, source, cells)
    layout = fitter.layout

    for block in fitter.fit_all(chain([body], blocks)):
        columns = partial(transpose, block.rows, len(layout.names))
        table = partial(Table, layout.names, columns, layout.has_header)
        batch = Batch(source, block.numbers, table, lines=block.lines, style=style)
        yield cells.decodable(cells.fill(batch, layout, partial(_column, block.rows)), block.lines)


def with_rows(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A record's row is its line, less the line breaks inside the records above it."""
    source, breaks = None, 0
    for batch in batches:
        if batch.style:
            if batch.source is not source:
                source, breaks = batch.source, _inner_breaks(batch.style.header_line)
            *above, breaks = accumulate(map(_inner_breaks, batch.lines), initial=breaks)
            batch.rows = list(map(sub, batch.numbers, above))
        yield batch


def _inner_breaks(record: str) -> int:
    record = record.rstrip("\r\n")
    return record.count("\n") + record.count("\r") - record.count("\r\n")


def _column(rows: list[list[str]], index: int) -> Sequence[str]:
    return unescape_formulas(list(map(itemgetter(index), rows)))


def _open_blocks(
    file: Lines, options: ReadOptions, findings: Findings
) -> tuple[Dialect, Iterator[Block]]:
    lenient = findings.set_aside is not None
    chunks = ((numbers.start, file.decoded(numbers, lines, lenient)) for numbers, lines in file)
    number, sample = 1, []
    for _, lines in chunks:
        sample += lines
        if len(sample) > SAMPLE_ROWS:
            break
    delimiters = DELIMITERS
    if file.source.format == "tsv":
        # One without a single tab was saved with another delimiter, or has one column.
        is_tabbed = options.header is False or any("\t" in line for line in sample)
        delimiters = "\t" if is_tabbed else "\t" + DELIMITERS
    if sample and (declared := _SEP_LINE.fullmatch(sample[0])):
        delimiters, number, sample = declared[1], 2, sample[1:]
    dialect = find_dialect(sample, delimiters, options)
    return dialect, read_blocks(chain([(number, sample)], chunks), dialect, file.source, findings)


class CsvSink(Sink):
    _style: CsvStyle | None = None

    def write(self, batch: Batch, added: Columns) -> None:
        is_first = self._style is None
        style = self._style = self._style or self._style_for(batch)
        if is_first and style.byte_order_mark:
            self.file.write(codecs.BOM_UTF8)
        if batch.style and batch.style.delimiter == style.delimiter and not self.fields:
            self.put_lines(map(str.encode, [style.header_line * is_first, *batch.lines]))
            return
        table = batch.table()
        if is_first and table.has_header:
            self._put_rows([[name] for name in (*table.names, *self.fields)], batch, style)
        self._put_rows([*table.columns(), *added], batch, style)

    def _put_rows(self, columns: Columns, batch: Batch, style: CsvStyle) -> None:
        texts = list(map(cell_texts, columns))
        # Cells that come from a CSV file keep the apostrophes that they have.
        copied = len(texts) - len(self.fields) if batch.source.format in DELIMITED else 0
        for index, cells in enumerate(() if self.verbatim else texts):
            texts[index], count = escape_formulas(cells, from_csv=index < copied)
            self.escaped += count
        lines: list[str] = []
        # The csv module quotes a lone CR or LF only if its own line end has both.
        target = SimpleNamespace(write=lines.append)
        writer = csv.writer(target, delimiter=style.delimiter, lineterminator="\r\n")
        writer.writerows(zip(*texts, strict=True))
        self.put_lines([(line[:-2] + style.line_end).encode() for line in lines])

    def _style_for(self, batch: Batch) -> CsvStyle:
        style = batch.style or CsvStyle()
        return style if batch.source.format == "csv" else replace(style, delimiter=",")


class TsvSink(CsvSink):
    def _style_for(self, batch: Batch) -> CsvStyle:
        return replace(batch.style or CsvStyle(), delimiter="\t")
