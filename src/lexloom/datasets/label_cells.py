"""From the cells of label columns to names, lists of names, lists of 0 and 1, and numbers."""

import ast
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import msgspec

from lexloom import limits
from lexloom.datasets.columns import quote
from lexloom.datasets.records import Batch, Blame, Findings, RecordLabels
from lexloom.datasets.values import SURROGATE, cell_text

# A cell's text, or the items of its list.
_Parts = str | tuple[str, ...]

DECIMAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
# NumPy prints a list with no commas between its strings or numbers.
_BEFORE_GAP = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.]++)(\s+(?=[-\w'"]))?""")
_LONGEST_LIST = 100_000
_FLAGS = {
    **dict.fromkeys(["0", "0.", "0.0", "false", "no"], False),
    **dict.fromkeys(["1", "1.", "1.0", "true", "yes"], True),
}


class LabelReader:
    """Turns cells into labels. Each distinct cell is cleaned once, and its label is shared."""

    def __init__(self, separator: str | None, findings: Findings, are_names: bool = False) -> None:
        self._separator, self._findings, self._are_names = separator, findings, are_names
        self._labels: dict[_Parts, RecordLabels] = {"": None}
        self._names: set[str] = set()
        # The length of every cell's list of 0 and 1, or 0 if cells hold names. The first decide.
        self._flag_count: int | None = 0 if are_names else None

    def read(self, cells: Sequence[Any], blame: Blame) -> list[RecordLabels]:
        def each(step: Callable[[Any], Any], some: Sequence[Any]) -> Iterator[Any]:
            """A step says what is wrong with a cell, and its place is added here."""
            for cell in some:
                try:
                    yield step(cell)
                except (ValueError, RecursionError) as error:
                    raise blame(cells.index(cell), str(error)) from None

        if set(map(type, cells)) - {str}:
            cells = list(each(_flat, cells))
        new = [cell for cell in dict.fromkeys(cells) if cell not in self._labels]
        if new and self._flag_count is None:
            self._flag_count = _flag_count(list(each(self._split, new)))
        self._labels.update(zip(new, each(self._clean, new), strict=True))
        return list(map(self._labels.__getitem__, cells))

    def _split(self, cell: _Parts) -> _Parts:
        if isinstance(cell, str):
            cell = cell.strip()
            value = None if self._are_names else _literal(cell)
            if isinstance(value, list | tuple | set | dict):
                return _flat(sorted(value, key=str) if isinstance(value, set) else value)
            if not self._separator:
                return cell
            # As Spark and PostgreSQL write a list: [a, b] or {a,b}.
            cell = (cell[1:-1] if cell[:1] + cell[-1:] in ("[]", "{}") else cell,)
        if self._separator:
            return tuple(piece for part in cell for piece in part.split(self._separator))
        return cell

    def _clean(self, cell: _Parts) -> RecordLabels:
        cell = self._split(cell)
        parts = (cell,) if isinstance(cell, str) else cell
        if self._flag_count and any(parts):
            parts = self._flagged(parts)
        elif not self._are_names:
            _refuse_scores(parts)
        # macOS and Windows store an accented letter differently, and it is the same label.
        cleaned = (unicodedata.normalize("NFC", SURROGATE.sub("\ufffd", part)) for part in parts)
        names = tuple(dict.fromkeys(sys.intern(name.strip()) for name in cleaned if name.strip()))
        self._names.update(names)
        if len(self._names) > limits.MAX_LABELS:
            raise ValueError(
                f"there are more than {limits.MAX_LABELS:,} different labels, which is the limit. "
                "If these are ids or texts, choose another --label-column. "
                "If a cell holds several labels, give --label-separator. "
                "If they are amounts, use `lexloom train regressor`."
            )
        if parts and not names:
            return None
        return names[0] if len(names) == 1 else names

    def _flagged(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        flags = list(map(_flag, parts))
        if None in flags or len(flags) != self._flag_count:
            raise ValueError(
                f"the labels above are lists of {self._flag_count} zeros and ones, "
                f"but this one is {quote(', '.join(parts))}."
            )
        self._findings.layouts["labels named by the place of each 1, from 0"] = None
        return tuple(str(place) for place, flag in enumerate(flags) if flag)


def read_flags(columns: dict[str, list[Any]], blame: Blame) -> list[RecordLabels]:
    """Give each record the names of the columns in which it has a 1, unless all are blank."""
    names = [unicodedata.normalize("NFC", name.strip()) for name in columns]
    rows = list(zip(*(map(cell_text, cells) for cells in columns.values()), strict=True))
    labels: dict[tuple[str, ...], RecordLabels] = {}
    for row in dict.fromkeys(rows):
        for name, cell in zip(names, row, strict=True):
            if cell.strip() and _flag(cell) is None:
                raise blame(
                    rows.index(row),
                    f"the column {quote(name)} holds {quote(cell)}. With several "
                    "--label-column, each is one label, and must hold 0 or 1.",
                )
        labels[row] = tuple(compress(names, map(_flag, row))) if "".join(row).strip() else None
    return list(map(labels.__getitem__, rows))


def read_numbers(cells: Sequence[Any], batch: Batch) -> list[Any]:
    """Each cell's number, or None if it is empty. A file with semicolons has decimal commas."""
    comma = "." if batch.style and batch.style.delimiter == ";" else ","
    texts, numbers = list(map(cell_text, cells)), dict[str, float | None]()
    for text in dict.fromkeys(texts):
        plain = text.strip().replace(",", comma).replace("\N{MINUS SIGN}", "-")
        if plain and not (DECIMAL.fullmatch(plain) and abs(float(plain)) <= limits.MAX_SCORE):
            problem = "is too large" if DECIMAL.fullmatch(plain) else "is not a number"
            advice = "Correct it, or leave the cell empty to skip the row."
            raise batch.blame(texts.index(text), f"the score {quote(text)} {problem}. {advice}")
        numbers[text] = float(plain) if plain else None
    if comma == "." and (text := _grouped_by_thousands(numbers)):
        problem = f"the mark in {quote(text)} may separate thousands, to judge by the other scores."
        raise batch.blame(texts.index(text), f"{problem} Save them without such marks.")
    return list(map(numbers.__getitem__, texts))


def _grouped_by_thousands(numbers: dict[str, float | None]) -> str:
    """A cell such as 1.250 beside 990 or 12,5, if no cell shows its mark to be a decimal one."""
    for mark, other in ".,", ",.":
        marked = [text for text in numbers if mark in text]
        rest = (
            other in text or abs(x or 0) >= 100 for text, x in numbers.items() if mark not in text
        )
        if marked and all(map(_THOUSANDS.fullmatch, marked)) and any(rest):
            return marked[0]
    return ""


def _flag(text: str) -> bool | None:
    return _FLAGS.get(text.strip().lower())


def _flag_count(cells: list[_Parts]) -> int:
    lists = [cell for cell in cells if any(cell)]
    if any(isinstance(cell, str) or None in map(_flag, cell) for cell in lists):
        return 0
    lengths = set(map(len, lists))
    return lengths.pop() if len(lengths) == 1 and lengths != {1} else 0


def _refuse_scores(parts: tuple[str, ...]) -> None:
    """Numbers in a list are ids of labels, but ids neither repeat nor lie between 0 and 1."""
    if len(parts) > 1 and all(DECIMAL.fullmatch(part.strip()) for part in parts):
        numbers = list(map(float, parts))
        if len(set(parts)) < len(parts) or any(0 < number < 1 for number in numbers):
            raise ValueError(
                f"the label {quote(', '.join(parts))} looks like votes or scores. A list must hold "
                "the labels' names, or in every row a 0 or 1 for each label."
            )


def _flat(cell: Any) -> _Parts:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, dict):
        flags = [_flag(cell_text(value) or "0") for value in cell.values()]
        if list(cell) == ["choices"]:  # From Label Studio.
            return _flat(cell["choices"])
        # As spaCy has them. One number by itself may be anything.
        if None not in flags and (len(cell) != 1 or bool in map(type, cell.values())):
            return tuple(compress(map(str, cell), flags))
        raise ValueError(
            f"the label is an object, {quote(cell_text(cell))}. Choose another --label-column. "
            "In JSON Lines and Parquet, a name such as meta.label chooses a field inside it."
        )
    items = cell if isinstance(cell, list | tuple) else [cell]
    if any(isinstance(item, list | tuple | dict | bytes) for item in items):
        raise ValueError(
            f"the label {quote(cell_text(cell))} is neither a name nor a list of names. "
            "Choose another --label-column."
        )
    return tuple(map(cell_text, cell)) if items is cell else cell_text(cell)


def _literal(text: str) -> Any:
    """The list or object that JSON, Python, NumPy or R would spell like this. No code is run."""
    if text.startswith(("[", "{", "(", "c(")) and len(text) <= _LONGEST_LIST:
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            return msgspec.json.decode(text)
        text = _BEFORE_GAP.sub(lambda match: match[1] + "," * bool(match[2]), text.lstrip("c"))
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),  # About unknown escapes.
        ):
            return ast.literal_eval(text)
    return None
