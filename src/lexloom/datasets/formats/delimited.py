"""CSV and TSV, read and written."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat, starmap
from operator import itemgetter
from types import SimpleNamespace
from typing import BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, quote
from lexloom.datasets.formats.csv_rows import Block, Dialect, read_blocks
from lexloom.datasets.formats.writing import write_lines
from lexloom.datasets.headers import SAMPLE_ROWS, find_table, is_blank, without_filler
from lexloom.datasets.records import (
    Batch,
    Columns,
    CsvStyle,
    Fields,
    Findings,
    Records,
    Row,
    Source,
)
from lexloom.datasets.streams import LINES_ADVICE, decoded, is_text, not_text
from lexloom.datasets.summary import counted
from lexloom.datasets.values import cell_texts, formula_places

# Captures the decimal mark, as in 3.5 or 1.250,75.
_FRACTION = re.compile(r"\s*[-+]?(?:\d{1,3}(?:\.\d{3})+(?=,)|\d+)([.,])\d+\s*%?")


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
    delimiter = head[0].dialect.delimiter
    decimal_comma = delimiter == ";" and _has_decimal_commas(rows[start : start + SAMPLE_ROWS])
    style = CsvStyle(delimiter, line_end, file.byte_order_mark, header_line, decimal_comma)
    batches = _batches(chain(head, blocks), start, layout, style, source, findings)
    for batch in without_filler(batches, layout, findings):
        yield cells.decodable(cells.fill(batch, layout, batch.columns.__getitem__))


def _has_decimal_commas(rows: list[Row]) -> bool:
    marks = [match[1] for match in map(_FRACTION.fullmatch, chain(*rows)) if match]
    return marks.count(",") > marks.count(".")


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
        columns = [list(map(itemgetter(at), rows)) for at in range(width)]
        batch = Batch(source, numbers, layout.names, columns, layout.has_header, lines=lines)
        batch.style = replace(style, regular=not keep and block.dialect == Dialect(style.delimiter))
        batch.rows = range(count - len(rows) + 1, count + 1)
        yield batch.select(keep) if keep else batch


def write_delimited(
    file: BinaryIO, first: Batch, records: Records, fields: Fields, format: str, verbatim: bool
) -> int:
    """Write in the style of the `first` batch. Returns how many formulas got an apostrophe."""
    style, escaped = first.style or CsvStyle(), 0
    if format == "tsv" or first.source.format != "csv":
        style = replace(style, delimiter="," if format == "csv" else "\t")
    end = style.line_end.encode()
    # A spreadsheet that writes 3,5 would read 0.975 as text, or as 975. Programs want the point.
    has_commas = style.decimal_comma and style.delimiter == ";" and not verbatim

    def as_text(columns: Columns) -> tuple[list[list[str]], set[int]]:
        """The columns as text, and the rows in which a formula got an apostrophe."""
        nonlocal escaped
        texts, rows = [list(cell_texts(column)) for column in columns], set()
        for cells in () if verbatim else texts:
            for at in formula_places(cells):
                cells[at] = "'" + cells[at]
                rows.add(at)
                escaped += 1
        return texts, rows

    def lines_of(batch: Batch, added: Columns) -> Iterable[bytes]:
        """Lines are extended where they can be, as the csv module is slow to write long texts."""
        own = batch.style if batch.style and batch.style.delimiter == style.delimiter else None
        if own and not fields:
            return batch.lines
        (cells, changed), (more, _) = as_text(batch.columns), as_text(added)
        for at, kind in enumerate(fields.values()):
            if has_commas and kind is float:
                more[at] = [number.replace(".", ",") for number in more[at]]
        if not (own and own.regular):
            return [end.join([*_formatted(zip(*cells, *more, strict=True), style), b""])]
        lines = list(map(bytes.rstrip, batch.lines, repeat(b"\r\n")))
        for at in changed:
            [lines[at]] = _formatted([[column[at] for column in cells]], style)
        tails = _formatted(zip(repeat(""), *more), style)
        return chain.from_iterable(zip(lines, tails, repeat(end)))

    if first.source.range and first.source.range.start:  # The first range wrote the header.
        write_lines(file, starmap(lines_of, records))
        return escaped
    header = [style.header_line]
    if first.has_header and (fields or style != first.style):
        header = [*_formatted(as_text([[*first.names, *fields]])[0], style), end]
    file.write(codecs.BOM_UTF8 * style.byte_order_mark)
    write_lines(file, chain([header], starmap(lines_of, records)))
    return escaped


def _formatted(rows: Iterable[Sequence[str]], style: CsvStyle) -> list[bytes]:
    """Each row without a line end. The writer keeps its CRLF, so that it quotes both CR and LF."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), delimiter=style.delimiter).writerows(rows)
    return [line[:-2].encode() for line in lines]
