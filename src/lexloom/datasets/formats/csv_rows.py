"""Splitting delimited lines into rows with the csv module, and working out the delimiter."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, repeat
from typing import Any, NamedTuple

from lexloom import limits
from lexloom.datasets.headers import SAMPLE_ROWS, is_blank, named_row
from lexloom.datasets.records import Findings, ReadOptions, Row, Source
from lexloom.datasets.streams import LINES_ADVICE, Lines, decoded, too_long

DELIMITERS = ",;\t|"
# Excel reads the delimiter from a first line such as `sep=;`.
_SEP_LINE = re.compile(rb'"?sep=([^\w"\r\n\x80-\xff])"?[,;\t]*\s*', re.IGNORECASE)
_BAD_QUOTE = (
    "a quote opens here and is not closed at the end of its cell. Put a cell that has quotes "
    f'inside quotes, and double its own: "a ""fine"" film". {LINES_ADVICE}'
)
# How far past a broken quote the end of its cell is sought: more than a long letter has.
_CELL_LINES = 1000


class Dialect(NamedTuple):
    delimiter: str
    skipinitialspace: bool = False
    quoting: Any = csv.QUOTE_MINIMAL

    def reader(self, lines: Iterable[bytes], strict: bool = True) -> Any:
        # The csv module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_LENGTH))
        texts = map(bytes.decode, lines, repeat("utf-8"), repeat("surrogateescape"))
        return csv.reader(texts, strict=strict, **self._asdict())


class Block(NamedTuple):
    """Rows, each with the number of its first line and the bytes that it was parsed from."""

    rows: list[Row]
    numbers: Sequence[int]
    lines: list[bytes]
    dialect: Dialect


def find_dialect(lines: list[bytes], delimiters: str, options: ReadOptions) -> Dialect:
    """Choose the delimiter that gives a known header, or else the most even table."""

    def ranked(delimiter: str) -> tuple[tuple[float, ...], Dialect]:
        rows = sample_rows(lines, Dialect(delimiter))
        index, score = named_row(rows, options)
        first = rows[index]
        even = sum(len(row) == len(first) for row in rows[index:]) / len(rows[index:])
        # Any delimiter that the file lacks gives a perfectly even table of one column.
        is_table = len(first) > 1 and (score > 0 or even > 0.5)
        spaced = delimiter != "\t" and {cell[:1] for cell in first[1:]} == {" "}
        # Between equally even tables: prose has commas with a space after them, and no tabs.
        unlike_prose = is_table and (delimiter == "\t") - spaced
        sides = (left[-1:] + right[:1] for row in rows for left, right in pairwise(row))
        decimal = is_table and delimiter == "," and all(re.fullmatch(r"\d\d", s) for s in sides)
        return (score, is_table, even, unlike_prose, not decimal), Dialect(delimiter, spaced)

    return max(map(ranked, delimiters), key=lambda pair: pair[0])[1]


def sample_rows(lines: list[bytes], dialect: Dialect) -> list[Row]:
    """The first filled rows. The last may be cut short, so a wrong quote is no error here."""
    rows = dialect.reader((line[: 2**16] for line in lines[:SAMPLE_ROWS]), strict=False)
    return [tuple(row) for row in rows if not is_blank(row)] or [("",)]


def read_blocks(file: Lines, options: ReadOptions, findings: Findings) -> Iterator[Block]:
    chunks = (lines for _, lines in file)
    number, delimiters = 1, DELIMITERS
    head: list[bytes] = []
    while len(head) <= SAMPLE_ROWS and (chunk := next(chunks, None)):
        head += chunk
    if file.source.format == "tsv":
        # One without a single tab was saved with another delimiter, or has one column.
        is_tabbed = options.header is False or any(b"\t" in line for line in head)
        delimiters = "\t" if is_tabbed else "\t" + DELIMITERS
    if head and (declared := _SEP_LINE.fullmatch(head[0])):
        delimiters, number, head = declared[1].decode(), 2, head[1:]
    dialect = find_dialect(head, delimiters, options)
    return _parse(chain([head], chunks), number, dialect, file.source, findings)


def _parse(
    chunks: Iterator[list[bytes]], number: int, dialect: Dialect, source: Source, findings: Findings
) -> Iterator[Block]:
    """Parse a chunk of lines at a time. `number` is that of the first line.

    TSV comes in two kinds: quoted as CSV is, and with no quoting at all. A file is of the second
    kind if it breaks the rules of the first, unless its header is quoted, or an earlier block
    had a cell of several lines.
    """
    lines: list[bytes] = []  # Those that are in no block yet.
    may_be_unquoted = dialect.delimiter == "\t"

    def more_lines() -> Iterator[bytes]:
        """For a quoted cell that runs on past the end of its chunk."""
        for chunk in chunks:
            lines.extend(chunk)
            yield from chunk
        source.refuse_cut()

    def settle_quoting() -> None:
        nonlocal may_be_unquoted
        if may_be_unquoted and source.range and source.range.position > source.range.head:
            source.refuse_cut()
        may_be_unquoted = False

    while lines := lines or next(chunks, []):
        may_be_unquoted &= number > 1 or b'"\t"' not in lines[0]
        reader, count = dialect.reader(chain(lines.copy(), more_lines())), len(lines)
        rows, bounds, is_broken = [], [0], False  # Row i is lines[bounds[i] : bounds[i + 1]].
        try:
            for row in reader:
                rows.append(tuple(row))
                bounds.append(end := reader.line_num)
                if end >= count:
                    break
        except csv.Error:
            if may_be_unquoted:
                settle_quoting()
                dialect = Dialect("\t", quoting=csv.QUOTE_NONE)
                continue
            is_broken = True
        end = bounds[-1]
        if end == len(rows):
            yield Block(rows, range(number, number + end), lines[:end], dialect)
        else:
            settle_quoting()
            records = [b"".join(lines[start:stop]) for start, stop in pairwise(bounds)]
            yield Block(rows, [number + start for start in bounds[:-1]], records, dialect)
        if is_broken:
            if len(decoded(b"".join(lines[end : reader.line_num]))) > limits.MAX_RECORD_LENGTH:
                raise too_long(source, number + end, " A quote that is never closed can do that.")
            below = chain(lines[end + 1 :], more_lines()) if findings.set_aside else ()
            stop = end + 1 + _continuation(below, reader.line_num - end - 1, dialect.delimiter)
            findings.reject(source, number + end, _BAD_QUOTE, decoded(b"".join(lines[end:stop])))
            end = stop
        lines, number = lines[end:], number + end


def _continuation(below: Iterable[bytes], taken: int, delimiter: str) -> int:
    """How many of the lines below a broken row's first belong to it. The parser read `taken`.

    The row runs to the next unpaired quote that ends a cell, or else to the one that stopped the
    parser. If a new cell opens first, its own was never closed, and the lines between are rows.
    """
    mark, count = re.escape(delimiter.encode()), 0
    opens = re.compile(rb'[^"]*%b *"|"(?!%b|\r?$)' % (mark, mark))
    closes = re.compile(rb'" *(?:%b|\r?$)' % mark)
    for at, line in enumerate(islice(below, taken + _CELL_LINES), 1):
        if (quotes := line.count(b'"')) % 2:
            if opens.match(line):
                break
            if closes.search(line):
                return at
        if quotes and at <= taken and not opens.match(line):
            count = at
    return count
