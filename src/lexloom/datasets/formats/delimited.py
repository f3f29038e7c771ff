"""CSV and TSV, read and written."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import itemgetter
from types import SimpleNamespace
from typing import BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, quote
from lexloom.datasets.formats.csv_rows import Block, Dialect, read_blocks
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.headers import SAMPLE_ROWS, find_table, is_blank, without_filler
from lexloom.datasets.records import Batch, Columns, CsvStyle, Findings, Row, Source
from lexloom.datasets.streams import LINES_ADVICE, decoded, is_text, not_text
from lexloom.datasets.summary import counted
from lexloom.datasets.values import cell_texts, formula_places


def read_delimited(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    file, findings = cells.lines(stream, source), cells.findings
    blocks, head, rows = read_blocks(file, cells.options, findings), [], []
    for block in blocks:
        head.append(block)
        rows += block.rows
        if len(rows) >= SAMPLE_ROWS and not all(map(is_blank, block.rows)):
            break
    first = next((index for index, row in enumerate(rows) if not is_blank(row)), None)
    if first is None:
        return

    start, layout = find_table(rows[: first + SAMPLE_ROWS], source, cells.options, findings)
    lines = list(chain.from_iterable(block.lines for block in head))
    header_line = lines[start - 1] if start else b""
    if not is_text(header_line):  # Unlike a record, it cannot be set aside.
        raise source.error(None, not_text(file.encoding))
    line_end = "\r\n" if lines[first].endswith(b"\r\n") else "\n"
    style = CsvStyle(head[0].dialect.delimiter, line_end, file.byte_order_mark, header_line)
    batches = _batches(chain(head, blocks), start, layout, style, source, findings)
    for batch in without_filler(batches, layout, findings):
        yield cells.decodable(cells.fill(batch, layout, batch.table().columns().__getitem__))


def _batches(
    blocks: Iterable[Block],
    start: int,
    layout: Layout,
    style: CsvStyle,
    source: Source,
    findings: Findings,
) -> Iterator[Batch]:
    """The rows from the index `start` on that fit the table."""
    width, widest, count = len(layout.names), 0, 0

    def fits(row: Row, number: int, line: bytes) -> bool:
        if is_blank(row):  # In a table of one column, a blank line is an empty cell.
            return len(row) > 1 or width == 1
        if max(layout.text + layout.label) < len(row) <= widest and is_blank(row[width:]):
            return True
        problem = (
            f"the row {quote(decoded(line).strip())} has {counted(len(row), 'cell(s)')}, but the "
            f"table has {counted(width, 'column(s)')}. A cell that holds {style.delimiter!r} or a "
            f"line break must be inside double quotes. {LINES_ADVICE}"
        )
        findings.reject(source, number, problem, decoded(line))
        return False

    for block in blocks:
        above, count = max(start - count, 0), count + len(block.rows)
        rows, numbers, lines = block.rows[above:], block.numbers[above:], block.lines[above:]
        if rows and not widest:  # Some programs end every row but the header with a delimiter.
            widest = max(width, len(rows[0]))
        keep = None
        if set(map(len, rows)) - {width}:
            keep = list(map(fits, rows, numbers, lines))
            rows = [row + ("",) * (width - len(row)) for row in rows]
        table = layout.table([list(map(itemgetter(at), rows)) for at in range(width)])
        is_regular = not keep and block.dialect == Dialect(style.delimiter)
        batch = Batch(source, numbers, table, lines=lines, style=replace(style, regular=is_regular))
        batch.rows = range(count - len(rows) + 1, count + 1)
        yield batch.select(keep) if keep else batch


class CsvSink(Sink):
    """Rows are extended where they can be, since the csv module is slow to write long texts."""

    _style: CsvStyle | None = None

    def write(self, batch: Batch, added: Columns) -> None:
        is_first = self._style is None
        style = self._style = self._style or self._style_for(batch)
        if is_first and style.byte_order_mark:
            self.file.write(codecs.BOM_UTF8)
        own = batch.style if batch.style and batch.style.delimiter == style.delimiter else None
        if own and not self.fields:
            self.put_lines([style.header_line] * is_first + batch.lines)
            return
        table, end = batch.table(), style.line_end.encode()
        if is_first and table.has_header:
            names = self._cells([[*table.names, *self.fields]])[0]
            self.put_lines([*_formatted(names, style), end])
        cells, escaped = self._cells(table.columns())
        more = self._cells(added)[0]
        if not (own and own.regular):
            self.put_lines([end.join([*_formatted(zip(*cells, *more, strict=True), style), b""])])
            return
        lines = list(map(bytes.rstrip, batch.lines, repeat(b"\r\n")))
        for at in escaped:
            [lines[at]] = _formatted([[column[at] for column in cells]], style)
        tails = _formatted(zip(repeat(""), *more), style)
        self.put_lines(chain.from_iterable(zip(lines, tails, repeat(end))))

    def _cells(self, columns: Columns) -> tuple[list[list[str]], set[int]]:
        """The columns as text, and the rows in which a formula got an apostrophe."""
        texts, rows = [list(cell_texts(column)) for column in columns], set()
        for cells in () if self.verbatim else texts:
            for at in formula_places(cells):
                cells[at] = "'" + cells[at]
                rows.add(at)
                self.escaped += 1
        return texts, rows

    def _style_for(self, batch: Batch) -> CsvStyle:
        style = batch.style or CsvStyle()
        return style if batch.source.format == "csv" else replace(style, delimiter=",")


class TsvSink(CsvSink):
    def _style_for(self, batch: Batch) -> CsvStyle:
        return replace(batch.style or CsvStyle(), delimiter="\t")


def _formatted(rows: Iterable[Sequence[str]], style: CsvStyle) -> list[bytes]:
    """Each row without a line end. The writer keeps its CRLF, so that it quotes both CR and LF."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), delimiter=style.delimiter).writerows(rows)
    return [line[:-2].encode() for line in lines]
