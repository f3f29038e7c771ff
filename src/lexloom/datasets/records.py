"""What every format's reader is given, and what it gives back."""

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal, get_args

from lexloom.errors import LexloomError

Purpose = Literal["auto", "labelled", "scored", "text", "predict"]
# One label, several, or () where it is known that none applies. None if the record does not say.
RecordLabels = str | tuple[str, ...] | None
# Makes the error for the record at an index of a batch.
Blame = Callable[[int, str], LexloomError]
# The name and type of each added field: str, float, int, bool, a list of one, or Vector.
Fields = Mapping[str, Any]
# One sequence of values for each field.
Columns = Sequence[Sequence[Any]]
# The garbage collector soon stops tracking a tuple of strings. Lists made reading a third slower.
Row = tuple[str, ...]
Rows = Sequence[Row]
# A column's name or its number from 1, or several of those.
ColumnChoice = str | int | Sequence[str | int] | None


class Vector:
    """The type of an added field whose column is a float32 matrix, with a row for each record."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read. Most fields are the command-line option of the same name.

    `labelled` requires labels, `scored` requires numbers as labels, `auto` takes labels if there
    are any, and `text` and `predict` ignore them. Without `text_column`, a table that has all
    `preferred_columns` is read from those.
    """

    purpose: Purpose = "auto"
    input_format: str | None = None
    text_column: ColumnChoice = None
    label_column: ColumnChoice = None
    label_separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    preferred_columns: Sequence[str] = ()
    # Whether a pipe's first line must get its answer before the next one comes.
    interactive: bool = False

    def __post_init__(self) -> None:
        for name in ("text_column", "label_column", "preferred_columns"):
            object.__setattr__(self, name, as_tuple(getattr(self, name)))
        if self.purpose not in get_args(Purpose):
            raise LexloomError(f"purpose must be one of {', '.join(get_args(Purpose))}.")
        if self.label_separator == "":
            raise LexloomError("--label-separator cannot be empty.")
        try:
            # Unlike codecs.lookup, this also refuses codecs that do not give text, such as hex.
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise LexloomError(
                f"--encoding {self.encoding} is not a known text encoding. "
                "Common ones are cp1252, latin-1, utf-16, gb18030 and shift_jis."
            ) from None

    def chosen(self, role: str) -> tuple[str | int, ...]:
        """The columns that were chosen for the `text` or the `label`."""
        return as_tuple(self.text_column if role == "text" else self.label_column)

    @property
    def names(self) -> list[str]:
        """Every column that was asked for."""
        return [*map(str, self.chosen("text") + self.chosen("label")), *self.preferred_columns]

    @property
    def wants_labels(self) -> bool:
        return self.purpose in ("auto", "labelled", "scored")


def as_tuple(choice: Any) -> tuple[Any, ...]:
    """For an argument that may be None, one value or several."""
    if isinstance(choice, str | bytes) or not isinstance(choice, Iterable):
        return () if choice is None else (choice,)
    return tuple(choice)


@dataclass
class ByteRange:
    """Whole lines of a file. Its `head` bytes are read first, as they settle the file's layout."""

    head: int = 0
    start: int = 0
    stop: int = sys.maxsize
    skipped_lines: int = 0  # Between the head and the start. Only errors count them.
    # How far reading has come.
    position: int = field(default=0, init=False)
    lines: int = field(default=0, init=False)


@dataclass(frozen=True)
class Source:
    """One input file. `path` is None for standard input."""

    path: Path | None
    format: str
    # Its name inside the folder that was given, which an output folder repeats.
    relative: Path = Path("stdin")
    # The name of its folder, where there is a folder for each label.
    label: str | None = None
    # Columns that the names of its folders give, as label=a/ does.
    partition: tuple[tuple[str, str | int | None], ...] = ()
    # Whether it turned out to be one JSON array.
    is_array: bool = False
    range: ByteRange | None = None

    @property
    def is_in_head(self) -> bool:
        """Whether the records being read belong to an earlier range."""
        return bool(self.range and self.range.position <= self.range.head <= self.range.start)

    def refuse_cut(self) -> None:
        """For a reader whose state at this point must carry over to the rest of the file."""
        if self.range and self.range.stop < sys.maxsize:
            raise self.error(None, "it cannot be cut into ranges here.")

    @property
    def name(self) -> str:
        return "Standard input" if self.path is None else str(self.path)

    @property
    def unit(self) -> str:
        """What the numbers of its records count."""
        if self.is_array:
            return "record"
        return "row" if self.format in ("xlsx", "parquet") else "line"

    def place(self, number: int | None) -> str:
        """This file, and a line or row of it."""
        number = number and number + (self.range.skipped_lines if self.range else 0)
        return self.name if number is None else f"{self.name}, {self.unit} {number}"

    def error(self, number: int | None, problem: str) -> LexloomError:
        return LexloomError(f"{self.place(number)}: {problem}")


@dataclass
class Findings:
    """What the readers decided or left out, kept for the summary."""

    skipped: Counter[str] = field(default_factory=Counter)
    # Files that were read, but are probably not what they were taken for.
    suspect: Counter[str] = field(default_factory=Counter)
    # The names of the first table's text columns.
    text_columns: list[str] = field(default_factory=list)
    # How each table was read, in order and without repeats.
    layouts: dict[str, None] = field(default_factory=dict)
    # Takes the source, number, problem and text of a bad record, so that reading can go on.
    set_aside: Callable[[Source, int, str, str], None] | None = None

    def reject(self, source: Source, number: int, problem: str, record: str) -> None:
        """Stop at a bad record, unless bad records are being set aside."""
        if self.set_aside is None:
            raise source.error(number, problem)
        if not source.is_in_head:
            self.set_aside(source, number, problem, record)


@dataclass(frozen=True)
class CsvStyle:
    """How a delimited file was written, so that its output can look the same."""

    delimiter: str = ","
    line_end: str = "\n"
    byte_order_mark: bool = False
    header_line: bytes = b""
    decimal_comma: bool = False
    # Whether a batch's lines have a cell for each column, quoted by the usual rules.
    regular: bool = False


@dataclass
class Batch:
    """Consecutive records of one source. Its lists have one item for each record."""

    source: Source
    # The line or row on which each record starts.
    numbers: Sequence[int]
    # Every field, to write the records back. JSON Lines and Parquet leave them in `lines` and
    # `arrow`, since few outputs need them as Python values.
    names: list[str] = field(default_factory=list)
    columns: Columns = ()
    has_header: bool = True
    # A missing text is "".
    texts: list[str] = field(default_factory=list)
    # None when there are no labels, or none were asked for.
    labels: list[RecordLabels] | None = None
    # In the formats made of lines: each record exactly as it was written, with its line end.
    lines: list[bytes] = field(default_factory=list)
    style: CsvStyle | None = None
    # From Parquet: the pyarrow.RecordBatch, which keeps the types of the columns.
    arrow: Any = None
    # From JSON Lines: `numbers` and `lines` before any `select`, as all their keys name columns.
    unfiltered: tuple[Sequence[int], Sequence[bytes]] = ((), ())
    # Where each record is a whole file: those files. `source` is the first of them.
    documents: list[Source] | None = None
    # From CSV and TSV: the row on which a spreadsheet shows each record.
    rows: Sequence[int] | None = None

    def without_fields(self) -> "Batch":
        """Let go of all that only writing the records back needs."""
        return replace(self, columns=(), lines=[], arrow=None, unfiltered=((), ()))

    def blame(self, index: int, problem: str) -> LexloomError:
        return self.source.error(self.numbers[index], problem)

    def select(self, keep: Any) -> "Batch":
        """The records for which `keep`, a list or array of booleans, is true."""
        flags = keep if isinstance(keep, list) else keep.tolist()

        def kept(items: Any) -> Any:
            return items and list(compress(items, flags))

        return replace(
            self,
            numbers=kept(self.numbers),
            columns=list(map(kept, self.columns)),
            texts=kept(self.texts),
            labels=kept(self.labels),
            lines=kept(self.lines),
            arrow=self.arrow and _filtered(self.arrow, keep),
            documents=kept(self.documents),
            rows=kept(self.rows),
        )


# Batches to write, each with a column for every added field.
Records = Iterable[tuple[Batch, Columns]]


def _filtered(arrow: Any, flags: Any) -> Any:
    import pyarrow

    try:
        return arrow.filter(flags)
    except NotImplementedError:  # For string views, at any depth.
        rows = [arrow.slice(index, 1) for index in compress(range(len(flags)), flags)]
        return pyarrow.concat_batches(rows) if rows else arrow.slice(0, 0)
