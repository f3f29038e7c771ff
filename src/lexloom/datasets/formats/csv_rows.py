"""Splitting delimited lines into rows, and working out the delimiter."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from lexloom import limits
from lexloom.datasets.headers import SAMPLE_ROWS, is_blank, named_row
from lexloom.datasets.records import Findings, Grid, ReadOptions, Row, Rows, Source
from lexloom.datasets.spans import Spans
from lexloom.datasets.streams import decoded, too_long

DELIMITERS = ",;\t|"
QUOTE_ADVICE = (
    'Put a cell that has quotes inside quotes, and double its own: "a ""fine"" film". '
    "For one text on each line, give --input-format text."
)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    # Whether a space follows each delimiter, in front of any opening quote.
    spaced: bool = False

    @property
    def bare_quotes(self) -> bool:
        """Much TSV is written with no quoting at all, so a quote there may be just a quote."""
        return self.delimiter == "\t"

    def reader(self, lines: Iterable[bytes]) -> Any:
        # The csv module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_LENGTH))
        return csv.reader(
            map(decoded, lines), delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True
        )

    def split(self, line: bytes) -> Row:
        return tuple(decoded(line).rstrip("\r\n").split(self.delimiter))


@dataclass(frozen=True)
class Block:
    """Rows, each with the number of its first line and the text that it was parsed from."""

    rows: Rows
    numbers: Sequence[int]
    lines: Spans
    spans_lines: bool = False  # Whether a row may have several lines.

    def __getitem__(self, span: slice) -> "Block":
        return Block(self.rows[span], self.numbers[span], self.lines[span], self.spans_lines)


def find_dialect(lines: list[bytes], delimiters: str, options: ReadOptions) -> Dialect:
    """Choose the delimiter that gives a known header, or else the most even table."""

    def judge(delimiter: str) -> tuple[tuple[float, ...], Dialect]:
        rows = sample_rows(lines, Dialect(delimiter))
        index, score = named_row(rows, options)
        first = rows[index]
        even = sum(len(row) == len(first) for row in rows[index:]) / len(rows[index:])
        # Any delimiter that the file lacks gives a perfectly even table of one column.
        is_table = len(first) > 1 and (score > 0 or even > 0.5)
        spaced = delimiter != "\t" and {cell[:1] for cell in first[1:]} == {" "}
        if spaced:
            rows = sample_rows(lines, Dialect(delimiter, True))
            score = named_row(rows, options)[1]
        # Between equally even tables: prose has commas with a space after them, and no tabs.
        unlike_prose = is_table and (delimiter == "\t") - spaced
        return (score, is_table, even, len(rows), unlike_prose), Dialect(delimiter, spaced)

    return max(map(judge, delimiters), key=lambda judged: judged[0])[1]


def sample_rows(lines: list[bytes], dialect: Dialect) -> list[Row]:
    rows = _parse(lines[:SAMPLE_ROWS], 0, dialect, final=False)[0]
    return [row for row in rows if not is_blank(row)] or [("",)]


def read_blocks(
    chunks: Iterator[Spans], number: int, dialect: Dialect, source: Source, findings: Findings
) -> Iterator[Block]:
    """`number` is that of the first line."""
    pending: list[bytes] = []
    size = retry_size = 0  # In characters, of an unfinished record.
    for chunk in chain(chunks, [None]):
        pending.append(chunk.data if chunk else b"")
        # Waiting for an unfinished record to double keeps the work linear in its length.
        if chunk and size and (size := size + len(decoded(chunk.data))) < retry_size:
            continue
        lines = chunk if chunk and not size else Spans.lines_of(b"".join(pending))
        if regular := _parse_regular(lines, dialect):
            grid, ends = regular
            yield _block(grid, [0, *ends], lines, number)
            lines, number = lines[ends[-1] :], number + ends[-1]
        rest, start = list(lines), 0
        while True:
            rows, ends, fault = _parse(rest, start, dialect, final=chunk is None)
            if rows:
                yield _block(rows, [start, *ends], lines, number)
                start = ends[-1]
            if not fault or "limit" in fault:
                break
            problem = "is never closed" if "end of data" in fault else "does not end with its cell"
            problem = f"a quote opens here and {problem}. {QUOTE_ADVICE}"
            findings.reject(source, number + start, problem, decoded(rest[start]))
            start += 1
        pending, number = rest[start:], number + start
        size = len(decoded(b"".join(pending)))
        retry_size = min(2 * size, limits.MAX_RECORD_LENGTH + 1)
        if size > limits.MAX_RECORD_LENGTH:
            raise too_long(source, number, " A quote that is never closed can cause that.")


def _block(rows: Rows, bounds: list[int], lines: Spans, number: int) -> Block:
    """Row i has the lines from `bounds[i]` up to `bounds[i + 1]`."""
    first, last = bounds[0], bounds[-1]
    if len(rows) == last - first:
        return Block(rows, range(number + first, number + last), lines[first:last])
    firsts, lasts = bounds[:-1], [end - 1 for end in bounds[1:]]
    records = Spans(lines.data, lines.starts[firsts], lines.stops[lasts])
    return Block(rows, [number + line for line in firsts], records, spans_lines=True)


def _parse_regular(lines: Spans, dialect: Dialect) -> tuple[Grid, list[int]] | None:
    """The whole rows and their ends, if all have one width and no quote is out of place.

    NumPy reads these three to five times as fast as the csv module, but overlooks wrong quotes.
    """
    import numpy as np

    if dialect.spaced or len(lines) < 2 or len(lines.data) > limits.MAX_RECORD_LENGTH:
        return None
    quotes = np.flatnonzero(lines.codes == ord('"'))
    # Quotes open and close in turn, each at the edge of its cell or beside its double.
    # Clipping makes a quote at either end of the block its own neighbour.
    outside = lines.codes.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    ends = (np.flatnonzero(quotes.searchsorted(lines.stops) % 2 == 0) + 1).tolist()
    edges = b'"\r\n' + dialect.delimiter.encode("ascii", "ignore")
    if outside.tobytes().translate(None, edges) or not ends or lines[0].isspace():
        return None
    try:
        cells = np.loadtxt(
            io.BytesIO(bytes(lines[: ends[-1]])),
            object,
            comments=None,
            delimiter=dialect.delimiter,
            quotechar='"',
            encoding="utf-8",
            ndmin=2,
        )
    except ValueError:
        return None
    return (Grid(cells.T.tolist()), ends) if len(cells) == len(ends) else None  # No blank lines.


def _parse(
    lines: list[bytes], start: int, dialect: Dialect, final: bool
) -> tuple[list[Row], list[int], str | None]:
    """The whole rows from the line `start` on, the line after each, and any fault."""
    rows: list[Row] = []
    ends: list[int] = []
    while True:
        reader = dialect.reader(map(lines.__getitem__, range(start, len(lines))))
        try:
            for row in reader:
                rows.append(tuple(row))
                ends.append(start + reader.line_num)
        except csv.Error as error:
            if "end of data" in str(error) and not final:
                return rows, ends, None
            if not dialect.bare_quotes:
                return rows, ends, str(error)
            start = ends[-1] if ends else start
            rows.append(dialect.split(lines[start]))
            ends.append(start := start + 1)
        else:
            return rows, ends, None
