"""Bringing the rows of a CSV or TSV file to the table's width, or rejecting them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import filterfalse
from operator import sub

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, quote
from lexloom.datasets.formats.csv_rows import QUOTE_ADVICE, Block, Dialect
from lexloom.datasets.headers import filled_width, is_blank, repeats_header
from lexloom.datasets.records import Grid, Row, Rows, Source
from lexloom.datasets.spans import Spans
from lexloom.datasets.streams import decoded

_SPILLED = "row(s) whose text had spilled into unnamed columns"


class RowFitter:
    def __init__(
        self,
        layout: Layout,
        header: Row,
        first_rows: Rows,
        dialect: Dialect,
        source: Source,
        cells: CellReader,
    ) -> None:
        self.layout, self._dialect, self._source = layout, dialect, source
        self._findings, self._labels = cells.findings, cells.labels
        self._header_length = len(header)
        # Some programs end the header, the rows or both with spare delimiters.
        self._padded = {len(row) for row in (header, *first_rows[:1])}
        self._label = layout.label[0] if layout.label else None
        if len(header) > len(layout.names) and self._has_unnamed_data(first_rows):
            self.layout = replace(layout, names=list(header))

    def fit_all(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Leave out the rows of bare delimiters that a spreadsheet saves below its table."""
        waiting: list[Block] = []
        for block in map(self._fit, blocks):
            end = len(block.rows)
            while end and len(self.layout.names) > 1 and is_blank(block.rows[end - 1]):
                end -= 1
            if end:
                yield from waiting
                waiting = []
            if end < len(block.rows):
                waiting.append(block[end:])
                block = block[:end]
            yield block
        self._findings.skipped["empty row(s) below the table"] += sum(len(b.rows) for b in waiting)

    def _fit(self, block: Block) -> Block:
        if block.spans_lines and block.rows:
            block = self._without_stray_quotes(block)
        names, rows = self.layout.names, block.rows
        with suppress(ValueError):  # The rows differ in width.
            grid = Grid.of(rows, len(names))
            if len(grid.columns) == len(names) and names[-1] not in grid.columns[-1]:
                return replace(block, rows=grid)
        kept, numbers, lines, known = [], [], [], self._known_labels(rows)
        for row, number, line in zip(rows, block.numbers, block.lines, strict=True):
            fitted = row if len(row) == len(names) else self._resized(row, number, line, known)
            if not fitted:
                continue
            if fitted[-1] == names[-1] and repeats_header(fitted, names):
                self._findings.skipped["repeated header(s)"] += 1
                continue
            kept.append(fitted)
            numbers.append(number)
            lines.append(line)
        return Block(kept, numbers, Spans.of(lines))

    def _resized(self, row: Row, number: int, line: bytes, known: set[str]) -> Row | None:
        layout, blank = self.layout, is_blank(row)
        width = len(layout.names)
        # In a table of one column, a blank line is how an empty cell is written.
        if blank and len(row) <= 1 < width:
            return None
        if self._fills_unnamed(row) and (rejoined := self._rejoined(row, known)):
            self._findings.mended[_SPILLED] += 1
            return rejoined
        too_wide = len(row) > width and (len(row) not in self._padded or filled_width(row) > width)
        if blank or not (too_wide or len(row) <= max(layout.text + layout.label)):
            return (row + ("",) * width)[:width]
        record = decoded(line)
        self._findings.reject(
            self._source,
            number,
            f"the row {quote(record.strip())} has {len(row)} cell{'s' * (len(row) > 1)}, but the "
            f"table has {width} {'named ' * layout.has_header}column{'s' * (width > 1)}. A cell "
            f"that holds {self._dialect.delimiter!r} or a line break must be inside double quotes. "
            "For one text on each line, give --input-format text.",
            record,
        )
        return None

    def _fills_unnamed(self, row: Row) -> bool:
        width = len(self.layout.names)
        return width < len(row) <= self._header_length and filled_width(row) > width

    def _has_unnamed_data(self, rows: Rows) -> bool:
        """Say whether the header's nameless columns are real ones, as for notes in the margin."""
        odd, known = list(filter(self._fills_unnamed, rows)), self._known_labels(rows)
        if len(odd) > max(1, len(rows) / 2):
            return True
        label = self._label
        is_after_text = label is not None and label > max(self.layout.text)
        return is_after_text and any(row[label or 0] in known for row in odd)

    def _rejoined(self, row: Row, known: set[str]) -> Row | None:
        """Put together a text that was split at its delimiters, if that is what happened."""
        width, text, label = len(self.layout.names), max(self.layout.text), self._label
        end = text + filled_width(row) - width + 1
        rejoined = (*row[:text], self._dialect.delimiter.join(row[text:end]), *row[end:])[:width]
        shifted = label is not None and row[label] not in known and rejoined[label] in known
        return rejoined if text == width - 1 or shifted or row[text + 1][:1] == " " else None

    def _known_labels(self, rows: Rows) -> set[str]:
        if (label := self._label) is None:
            return set()
        return {row[label] for row in rows if len(row) > label and not self._fills_unnamed(row)}

    def _without_stray_quotes(self, block: Block) -> Block:
        """Find whole rows between two stray quotes, which parse as one cell with line breaks."""
        width, label, dialect = len(self.layout.names), self._label, self._dialect
        if width == 1 or (label is None and not dialect.bare_quotes):
            return block
        known = cache(partial(self._known_labels, block.rows))
        end = block.numbers[-1] + len(block.lines[-1].splitlines())
        heights = map(sub, [*block.numbers[1:], end], block.numbers)  # In lines.
        strays = {
            index: lines
            for index, height in enumerate(heights)
            if height > 1 and self._are_rows(lines := block.lines[index].splitlines(True), known)
        }
        if not strays:
            return block
        rows, numbers, records = list(block.rows), list(block.numbers), list(block.lines)
        for index, lines in reversed(strays.items()):
            first, last = numbers[index], numbers[index] + len(lines) - 1
            if not dialect.bare_quotes:
                problem = f"a quote opens here and takes in the rows down to line {last}."
                record = decoded(records[index])
                self._findings.reject(self._source, first, f"{problem} {QUOTE_ADVICE}", record)
                lines = []
            rows[index : index + 1] = map(dialect.split, lines)
            numbers[index : index + 1] = range(first, first + len(lines))
            records[index : index + 1] = lines
        return Block(rows, numbers, Spans.of(records))

    def _are_rows(self, lines: list[bytes], known: Callable[[], set[str]]) -> bool:
        rows = []
        for row in filterfalse(is_blank, map(self._dialect.split, lines)):
            if len(row) != len(self.layout.names):
                return False
            rows.append(row)
        if (label := self._label) is None or not rows:
            return True
        # The record's own label is one. A second shows that another row is in there.
        return sum(row[label] in known() or self._labels.has_read(row[label]) for row in rows) > 1
