"""Reads the files that test word vectors: pairs with a human rating, and analogy questions."""

import csv
import math
import os
import re
from typing import NamedTuple

from lexloom.datasets.dataset import stream_dataset
from lexloom.errors import LexloomError, Option

_COMMENT = re.compile(r"#(?:[#\s]|$)")
_SECTION = re.compile(r":(?:\s|\S+$)")
_COLUMN_NAME = re.compile(r"(?:word|term|w)[ _]?[1a]|a", re.IGNORECASE)
# As in the lemma form of MEN: sun-n.
_PART_OF_SPEECH = re.compile(r"-[nvjar]$")
_MEAN_NAMES = {"mean", "average", "avg"}
_RATING_NAMES = {"score", "rating", "similarity", "sim", "relatedness", "human", "simlex999"}
_EXPECTED = "two words and a rating, or the four words of an analogy"


class Questions(NamedTuple):
    """Each item is two words with a rating, or else four: a is to b as c is to d."""

    items: list[list[str]]
    ratings: list[float] | None
    sections: list[str]  # For each item, the last line such as ": capitals" before it, or "".
    column: str | None  # The ratings' name in the header, or else their column's number from 1.


class _Row(NamedTuple):
    number: int
    section: str
    cells: list[str]


def read_questions(
    path: str | os.PathLike[str], encoding: str | None = None, label_column: str | int | None = None
) -> Questions:
    rows = _rows(path, encoding)
    # The first row may be a header, so the next few tell the layout.
    sample = [row.cells for row in rows[1:6] or rows]
    width = min(map(len, sample))
    columns = [[_rating(cells[at]) is not None for cells in sample] for at in range(width)]
    numeric = [2 * sum(column) >= len(column) for column in columns]
    first = int(width > 3 and numeric[0])  # pandas and R begin each row with its number.
    numbers = [at for at in range(first + 2, width) if numeric[at]]
    names = {at: "".join(rows[0].cells[at : at + 1]) for at in numbers}
    has_header = any(_rating(name) is None for name in names.values())
    names = names if has_header else {at: str(at + 1) for at in numbers}
    rated = _rating_column(path, names, label_column) if names else None
    items, ratings, sections = [], [], []
    for row in rows:
        words = row.cells[first : first + 2] if rated else row.cells[first:]
        rating = _rating("".join(row.cells[rated : rated + 1])) if rated else 0.0
        if row is rows[0] and (has_header or (not rated and _is_header(words))):
            continue
        if rating is None or len(words) != (2 if rated else 4) or not all(words):
            found = " | ".join(row.cells)[:80]
            raise LexloomError(f"{path}, line {row.number}: expected {_EXPECTED}, not {found!r}.")
        items.append(words)
        ratings.append(rating)
        sections.append(row.section)
    if not items:
        raise LexloomError(f"{path} has only a header. Each line needs {_EXPECTED}.")
    if all(_PART_OF_SPEECH.search(word) for words in items for word in words):
        items = [[word[:-2] for word in words] for words in items]
    return Questions(items, ratings if rated else None, sections, names[rated] if rated else None)


def _rating_column(path: object, names: dict[int, str], chosen: str | int | None) -> int:
    """Of the columns of numbers: the chosen one, the only one, or the one named as the rating."""
    if chosen is not None:
        found = [at for at in names if names[at].lower() == str(chosen).lower()]
        found = found or [at for at in names if str(at + 1) == str(chosen)]
    else:
        words = {at: set(re.findall(r"[^\W_]+", name.lower())) for at, name in names.items()}
        named = [at for at in names if words[at] and words[at] <= _MEAN_NAMES | _RATING_NAMES]
        found = [at for at in named if words[at] & _MEAN_NAMES] or named or list(names)
    if len(found) != 1:
        listed = ", ".join(map(repr, names.values()))
        raise LexloomError(
            f"{path} has numbers in the columns {listed}. Choose the mean rating with ",
            *(Option("label_column"), "."),
        )
    return found[0]


def _rows(path: str | os.PathLike[str], encoding: str | None) -> list[_Row]:
    stream = stream_dataset(path, purpose="text", input_format="text", encoding=encoding)
    lines, section = [], ""
    for record in stream.records():
        if _SECTION.match(text := record.text.strip()):
            section = text[1:].strip(" \t,;")
        elif not _COMMENT.match(text) and text.strip(",;"):
            lines.append((record.number, section, record.text))
    if not lines:
        raise LexloomError(f"{path} has only comments. Each line needs {_EXPECTED}.")
    middle = lines[len(lines) // 2][2]
    delimiter = next((mark for mark in "\t;," if middle.count(mark) > 1), None)
    return [_Row(number, section, _cells(text, delimiter)) for number, section, text in lines]


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
    return [cell.strip() for cell in cells]


def _is_header(cells: list[str]) -> bool:
    return len(cells) == 4 and bool(_COLUMN_NAME.fullmatch(cells[0])) and cells[1][-1:] in "2bB"


def _rating(cell: str) -> float | None:
    try:
        rating = float(cell.replace(",", "."))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None
