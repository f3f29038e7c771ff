"""CSV and TSV: rows that fit the header become records, and any other row is an error."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import itemgetter
from types import SimpleNamespace

from lexloom.datasets.cells import CellReader, LabelReader, cell_text
from lexloom.datasets.columns import Layout, quote
from lexloom.datasets.formats.csv_rows import (
    QUOTE_ADVICE,
    Block,
    Dialect,
    find_dialect,
    read_blocks,
)
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.headers import SAMPLE_ROWS, filled_width, find_table, is_blank, repeats_header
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

# Each row is a list. In larger batches they live long enough to set off full garbage collections,
# which made reading a third slower.
_CHUNK_BYTES = 2**16
# Excel reads the delimiter from a first line such as `sep=;`.
_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(source: Source, cells: CellReader) -> Iterator[Batch]:
    options, findings = cells.options, cells.findings
    file = Lines(source, options, findings, _CHUNK_BYTES)
    dialect, blocks = _open_blocks(file, options, findings)
    head = Block([], [], [], [])
    for block in blocks:
        head.multiline += [len(head.rows) + index for index in block.multiline]
        head.rows += block.rows
        head.numbers += block.numbers
        head.lines += block.lines
        if len(head.rows) >= SAMPLE_ROWS and not all(map(is_blank, block.rows)):
            break
    first = next((index for index, row in enumerate(head.rows) if not is_blank(row)), None)
    if first is None:
        return

    start, layout = find_table(head.rows[: first + SAMPLE_ROWS], source, options, findings)
    header_line = head.lines[start - 1] if start else ""
    line_end = "\r\n" if head.lines[first].endswith("\r\n") else "\n"
    style = CsvStyle(dialect.delimiter, line_end, file.byte_order_mark, header_line)
    # Some programs end the header, the rows or both with spare delimiters.
    padded = {len(row) for row in head.rows[max(start - 1, 0) : start + 1]}
    multiline = [index - start for index in head.multiline if index >= start]
    head = Block(head.rows[start:], head.numbers[start:], head.lines[start:], multiline)

    for block in chain([head], blocks):
        if block.multiline:
            _undo_stray_quotes(block, layout, dialect, source, cells.labels, findings)
        if not _is_regular(block.rows, layout):
            block = _regular(block, layout, padded, dialect, source, findings)
        columns = partial(transpose, block.rows, len(layout.names))
        table = partial(Table, layout.names, columns, layout.has_header)
        batch = Batch(source, block.numbers, table, lines=block.lines, style=style)
        yield cells.fill(batch, layout, partial(_column, block.rows))


def _column(rows: list[list[str]], index: int) -> list[str]:
    return list(map(itemgetter(index), rows))


def _open_blocks(
    file: Lines, options: ReadOptions, findings: Findings
) -> tuple[Dialect, Iterator[Block]]:
    chunks = ((numbers.start, lines) for numbers, lines in file)
    number, sample = 1, []
    for _, lines in chunks:
        sample += lines
        if len(sample) > SAMPLE_ROWS:
            break
    delimiters = "\t" if file.source.format == "tsv" else ",;\t"
    if sample and (declared := _SEP_LINE.fullmatch(sample[0])):
        delimiters, number, sample = declared[1], 2, sample[1:]
    dialect = find_dialect(sample, delimiters, options)
    return dialect, read_blocks(chain([(number, sample)], chunks), dialect, file.source, findings)


def _undo_stray_quotes(
    block: Block,
    layout: Layout,
    dialect: Dialect,
    source: Source,
    labels: LabelReader,
    findings: Findings,
) -> None:
    """Find whole rows between two stray quotes, which parse as one valid cell with line breaks."""
    width, label = len(layout.names), layout.label
    if width == 1 or (label is None and not dialect.bare_quotes):
        return
    known = set() if label is None else {row[label] for row in block.rows if len(row) > label}
    for index in reversed(block.multiline):
        lines = io.StringIO(block.lines[index], newline="").readlines()
        rows = [dialect.split(line) for line in lines]
        filled = [row for row in rows if not is_blank(row)]
        if any(len(row) != width for row in filled):
            continue
        # The row's own label is one. A second shows that another row is in there.
        cells = [row[label] for row in filled if label is not None]
        if cells and sum(cell in known or labels.has_read(cell) for cell in cells) < 2:
            continue
        number = block.numbers[index]
        if not dialect.bare_quotes:
            problem = (
                f"a quote opens here and takes in the rows down to line {number + len(rows) - 1}"
            )
            findings.reject(source, number, f"{problem}. {QUOTE_ADVICE}", block.lines[index])
            rows, lines = [], []
        block.rows[index : index + 1] = rows
        block.lines[index : index + 1] = lines
        block.numbers[index : index + 1] = range(number, number + len(rows))


def _is_regular(rows: list[list[str]], layout: Layout) -> bool:
    """Say at C speed that no row needs a closer look."""
    if set(map(len, rows)) - {len(layout.names)}:
        return False
    return layout.names[-1] not in map(itemgetter(-1), rows)


def _regular(
    block: Block,
    layout: Layout,
    padded: set[int],
    dialect: Dialect,
    source: Source,
    findings: Findings,
) -> Block:
    """Drop the lines that are not records, and bring the other rows to the table's width."""
    width = len(layout.names)
    needed = max(layout.text, layout.label or 0) + 1
    kept = Block([], [], [], [])
    for row, number, line in zip(block.rows, block.numbers, block.lines, strict=True):
        if len(row) != width:
            blank = is_blank(row)
            # In a table of one column, a blank line is how an empty cell is written.
            if blank and len(row) <= 1 < width:
                continue
            too_wide = len(row) > width and (len(row) not in padded or filled_width(row) > width)
            if not blank and (too_wide or len(row) < needed):
                findings.reject(
                    source,
                    number,
                    f"the row {quote(line.strip())} has {len(row)} cell{'s' * (len(row) > 1)}, "
                    f"but the table has {width} {'named ' * layout.has_header}"
                    f"column{'s' * (width > 1)}. A cell that holds {dialect.delimiter!r} or a line "
                    "break must be inside double quotes. For one text on each line, "
                    "give --input-format text.",
                    line,
                )
                continue
            row = (row + [""] * width)[:width]
        if row[-1] == layout.names[-1] and repeats_header(row, layout.names):
            findings.skipped["repeated header(s)"] += 1
            continue
        kept.rows.append(row)
        kept.numbers.append(number)
        kept.lines.append(line)
    return kept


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
        columns = (map(cell_text, column) for column in (*table.columns(), *added))
        rows: list[Sequence[str]] = list(zip(*columns, strict=True))
        if is_first and table.has_header:
            rows.insert(0, [*table.names, *self.fields])
        lines: list[str] = []
        # The csv module quotes a lone CR or LF only if its own line end has both.
        target = SimpleNamespace(write=lines.append)
        csv.writer(target, delimiter=style.delimiter, lineterminator="\r\n").writerows(rows)
        self.put_lines((line[:-2] + style.line_end).encode() for line in lines)

    def _style_for(self, batch: Batch) -> CsvStyle:
        style = batch.style or CsvStyle()
        return style if batch.source.format == "csv" else replace(style, delimiter=",")


class TsvSink(CsvSink):
    def _style_for(self, batch: Batch) -> CsvStyle:
        return replace(batch.style or CsvStyle(), delimiter="\t")
