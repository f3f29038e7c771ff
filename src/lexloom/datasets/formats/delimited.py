"""CSV and TSV, read and written."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from operator import sub
from typing import BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout
from lexloom.datasets.formats.csv_fitting import RowFitter
from lexloom.datasets.formats.csv_rows import DELIMITERS, Block, Dialect, find_dialect, read_blocks
from lexloom.datasets.formats.names import DELIMITED
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.headers import SAMPLE_ROWS, find_table, is_blank
from lexloom.datasets.records import (
    Batch,
    Columns,
    CsvStyle,
    Findings,
    Grid,
    ReadOptions,
    Row,
    Source,
    Table,
)
from lexloom.datasets.spans import Spans
from lexloom.datasets.streams import Lines, decoded, is_text, not_text
from lexloom.datasets.values import cell_texts, escape_formulas, unescape_formulas

# These are parsed apart, so that a title above the header does not slow down the rows below them.
_HEAD_LINES = 1000
# Excel reads the delimiter from a first line such as `sep=;`.
_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    if not (opened := _open_table(stream, source, cells)):
        return
    fitter, style, blocks = opened
    for block in fitter.fit_all(blocks):
        yield cells.decodable(_batch(block, fitter.layout, style, source, cells))


def _batch(
    block: Block, layout: Layout, style: CsvStyle, source: Source, cells: CellReader
) -> Batch:
    columns = Grid.of(block.rows, len(layout.names)).columns
    table = Table(layout.names, lambda: columns, layout.has_header)
    batch = Batch(source, block.numbers, lambda: table, lines=block.lines, style=style)
    return cells.fill(batch, layout, lambda index: unescape_formulas(columns[index]))


def _open_table(
    stream: BinaryIO, source: Source, cells: CellReader
) -> tuple[RowFitter, CsvStyle, Iterator[Block]] | None:
    """Find the header, and give the blocks below it. None if every row is blank."""
    options, findings = cells.options, cells.findings
    file = cells.lines(stream, source)
    dialect, blocks = _open_blocks(file, options, findings)
    head: list[Block] = []
    rows: list[Row] = []
    for block in blocks:
        head.append(block)
        rows += block.rows
        if len(rows) >= SAMPLE_ROWS and not all(map(is_blank, block.rows)):
            break
    first = next((index for index, row in enumerate(rows) if not is_blank(row)), None)
    if first is None:
        return None

    start, layout = find_table(rows[: first + SAMPLE_ROWS], source, options, findings)
    lines = list(chain.from_iterable(block.lines for block in head))
    line_end = "\r\n" if lines[first].endswith(b"\r\n") else "\n"
    header, header_line = (rows[start - 1], lines[start - 1]) if start else ((), b"")
    if not is_text(header_line):  # Unlike a record, it cannot be set aside.
        raise source.error(None, not_text(options.encoding))
    style = CsvStyle(dialect.delimiter, line_end, file.byte_order_mark, header_line)
    fitter = RowFitter(layout, header, rows[start:], dialect, source, cells)
    return fitter, style, chain(_from_row(start, head), blocks)


def _from_row(start: int, blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if start <= len(block.rows):
            yield block[start:]
        start = max(start - len(block.rows), 0)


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


def _inner_breaks(record: bytes) -> int:
    return len(record.splitlines()[1:])


def _open_blocks(
    file: Lines, options: ReadOptions, findings: Findings
) -> tuple[Dialect, Iterator[Block]]:
    chunks = (lines for _, lines in file)
    number, head = 1, Spans.of([])
    for chunk in chunks:
        if len(head := Spans.lines_of(head.data + chunk.data)) > SAMPLE_ROWS:
            break
    sample, rest = list(head[:_HEAD_LINES]), bytes(head[_HEAD_LINES:])
    delimiters = DELIMITERS
    if file.source.format == "tsv":
        # One without a single tab was saved with another delimiter, or has one column.
        is_tabbed = options.header is False or any(b"\t" in line for line in sample)
        delimiters = "\t" if is_tabbed else "\t" + DELIMITERS
    if sample and (declared := _SEP_LINE.fullmatch(decoded(sample[0]))):
        delimiters, number, sample = declared[1], 2, sample[1:]
    dialect = find_dialect(sample, delimiters, options)
    body = chain(map(Spans.lines_of, [b"".join(sample), rest]), chunks)
    return dialect, read_blocks(body, number, dialect, file.source, findings)


class CsvSink(Sink):
    _style: CsvStyle | None = None

    def write(self, batch: Batch, added: Columns) -> None:
        is_first = self._style is None
        style = self._style = self._style or self._style_for(batch)
        if is_first and style.byte_order_mark:
            self.file.write(codecs.BOM_UTF8)
        if batch.style and batch.style.delimiter == style.delimiter and not self.fields:
            self.put_lines(style.header_line * is_first + bytes(batch.lines))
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
        quoted = [_quoted(cells, style.delimiter) for cells in texts]
        if len(quoted) == 1:  # A blank line might be passed over.
            quoted = [[cell or '""' for cell in quoted[0]]]
        rows = map(style.delimiter.join, zip(*quoted, strict=True))
        self.put_lines(style.line_end.join([*rows, ""]).encode())

    def _style_for(self, batch: Batch) -> CsvStyle:
        style = batch.style or CsvStyle()
        return style if batch.source.format == "csv" else replace(style, delimiter=",")


class TsvSink(CsvSink):
    def _style_for(self, batch: Batch) -> CsvStyle:
        return replace(batch.style or CsvStyle(), delimiter="\t")


def _quoted(cells: Sequence[str], delimiter: str) -> Sequence[str]:
    """As the csv module quotes them, in a fifth of its time."""
    if not any(map("".join(cells).__contains__, f'{delimiter}"\n\r')):
        return cells
    return [
        '"' + cell.replace('"', '""') + '"'
        if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in cells
    ]
