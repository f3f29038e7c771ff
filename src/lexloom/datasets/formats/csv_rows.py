"""Splitting delimited lines into rows, and working out the delimiter."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from lexloom import limits
from lexloom.datasets.headers import SAMPLE_ROWS, is_blank, named_row
from lexloom.datasets.records import Findings, ReadOptions, Source
from lexloom.datasets.streams import too_long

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

    def reader(self, lines: Iterable[str]) -> Any:
        # The csv module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_LENGTH))
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True
        )

    def split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)


@dataclass
class Block:
    """Rows, each with the number of its first line and the text that it was parsed from."""

    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    # The indices of the rows that span several lines.
    multiline: list[int] = field(default_factory=list)

    def extend(self, other: "Block") -> None:
        self.multiline += [len(self.rows) + index for index in other.multiline]
        self.rows += other.rows
        self.numbers += other.numbers
        self.lines += other.lines

    def cut(self, start: int) -> "Block":
        """Remove the rows from `start` on, and return them."""
        multiline = [index - start for index in self.multiline if index >= start]
        rest = Block(self.rows[start:], self.numbers[start:], self.lines[start:], multiline)
        del self.rows[start:], self.numbers[start:], self.lines[start:]
        del self.multiline[len(self.multiline) - len(multiline) :]
        return rest


def find_dialect(lines: list[str], delimiters: str, options: ReadOptions) -> Dialect:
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


def sample_rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows = _parse(lines[:SAMPLE_ROWS], dialect, final=False)[0]
    return [row for row in rows if not is_blank(row)] or [[""]]


def read_blocks(
    chunks: Iterator[tuple[int, list[str]]], dialect: Dialect, source: Source, findings: Findings
) -> Iterator[Block]:
    pending: list[str] = []
    number = size = retry_size = 0
    for chunk in chain(chunks, [None]):
        if chunk is not None:
            number = number if pending else chunk[0]
            pending += chunk[1]
            size += sum(map(len, chunk[1]))
            # Waiting for an unfinished record to double keeps the work linear in its length.
            if size < retry_size:
                continue
        while True:
            rows, ends, fault = _parse(pending, dialect, final=chunk is None)
            used = ends[-1] if ends else 0
            if rows:
                yield _block(rows, ends, pending, number)
            pending, number = pending[used:], number + used
            size = sum(map(len, pending))
            retry_size = min(2 * size, limits.MAX_RECORD_LENGTH + 1)
            if size > limits.MAX_RECORD_LENGTH and (not fault or "limit" in fault):
                raise too_long(source, number, " A quote that is never closed can cause that.")
            if not fault:
                break
            problem = "is never closed" if "end of data" in fault else "does not end with its cell"
            problem = f"a quote opens here and {problem}. {QUOTE_ADVICE}"
            findings.reject(source, number, problem, pending.pop(0))
            number += 1


def _block(rows: list[list[str]], ends: Sequence[int], lines: list[str], number: int) -> Block:
    if len(rows) == ends[-1]:
        return Block(rows, list(range(number, number + len(rows))), lines[: len(rows)], [])
    spans = list(zip([0, *ends], ends, strict=False))
    return Block(
        rows,
        [number + start for start, _ in spans],
        ["".join(lines[start:end]) for start, end in spans],
        [index for index, (start, end) in enumerate(spans) if end - start > 1],
    )


def _parse(
    lines: list[str], dialect: Dialect, final: bool
) -> tuple[list[list[str]], Sequence[int], str | None]:
    """Return the whole rows, the count of lines used up to the end of each, and any fault."""
    # Most batches have one row on each line, and then no Python code runs for a row.
    with suppress(csv.Error):
        rows = list(dialect.reader(lines))
        if len(rows) == len(lines):
            return rows, range(1, len(rows) + 1), None
    rows = []
    ends: list[int] = []
    while True:
        start = ends[-1] if ends else 0
        reader = dialect.reader(map(lines.__getitem__, range(start, len(lines))))
        try:
            for row in reader:
                rows.append(row)
                ends.append(start + reader.line_num)
        except csv.Error as error:
            if "end of data" in str(error) and not final:
                return rows, ends, None
            if not dialect.bare_quotes:
                return rows, ends, str(error)
            start = ends[-1] if ends else 0
            rows.append(dialect.split(lines[start]))
            ends.append(start + 1)
        else:
            return rows, ends, None
