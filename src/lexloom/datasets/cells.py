"""From the values in cells to texts and labels, the same way in every format."""

import datetime
import json
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

from lexloom import limits
from lexloom.datasets.records import Blame, RecordLabels

# How pandas, and our own writer, put a list in a CSV cell: ['a', 'b'], ["a", "b"] or [1, 2].
_ITEM = r"""'([^'\\]*)'|"([^"\\]*)"|(\d+)"""
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:,\s*|\s+|(?=\])))*\]")
# JSON can escape half of a character, as in a post that was cut in the middle of an emoji.
SURROGATE = re.compile("[\ud800-\udfff]")


def cell_text(value: Any) -> str:
    """Return a value as a person would type it: 3.0 is "3", and null or NaN is ""."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, datetime.datetime):
        # A spreadsheet's dates arrive as midnights.
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def read_texts(cells: list[Any], blame: Blame) -> list[str]:
    """Turn the cells of a format that has types into texts."""
    if set(map(type, cells)) - {str}:
        cells = [_scalar(cell, index, "text", blame) for index, cell in enumerate(cells)]
    if max(map(len, cells), default=0) > limits.MAX_RECORD_LENGTH:
        index = cells.index(max(cells, key=len))
        raise blame(
            index, f"the text is over the limit of {limits.MAX_RECORD_LENGTH:,} characters."
        )
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        return [SURROGATE.sub("\ufffd", cell) for cell in cells]
    return cells


class LabelReader:
    """Turns cells into labels. Each distinct cell is cleaned once, and its label is shared."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._labels: dict[str | tuple[str, ...], RecordLabels] = {}
        self._names: set[str] = set()

    def read(self, cells: Sequence[Any], blame: Blame) -> list[RecordLabels]:
        if set(map(type, cells)) - {str}:
            cells = [self._key(cell, index, blame) for index, cell in enumerate(cells)]
        known = self._labels
        for cell in dict.fromkeys(cells):
            if cell not in known:
                known[cell] = self._clean(cell)
                if len(self._names) > limits.MAX_LABELS:
                    raise blame(
                        cells.index(cell),
                        f"there are more than {limits.MAX_LABELS:,} different labels, which is "
                        "the limit. If these are ids or texts, choose another --label-column. "
                        "If a cell holds several labels, give --label-separator.",
                    )
        return list(map(known.__getitem__, cells))

    def has_read(self, cell: str) -> bool:
        return cell in self._labels

    @staticmethod
    def _key(cell: Any, index: int, blame: Blame) -> str | tuple[str, ...]:
        if isinstance(cell, list | tuple):
            return tuple(_scalar(item, index, "label", blame) for item in cell)
        return _scalar(cell, index, "label", blame)

    def _clean(self, cell: str | tuple[str, ...]) -> RecordLabels:
        parts: Sequence[str] = (cell,) if isinstance(cell, str) else cell
        if isinstance(cell, str) and _LIST.fullmatch(cell.strip()):
            parts = ["".join(groups) for groups in re.findall(_ITEM, cell)]
        elif self._separator:
            parts = [piece for part in parts for piece in part.split(self._separator)]
        # macOS and Windows store an accented letter differently, and it is the same label.
        cleaned = (unicodedata.normalize("NFC", SURROGATE.sub("\ufffd", part)) for part in parts)
        names = tuple(dict.fromkeys(sys.intern(name.strip()) for name in cleaned if name.strip()))
        self._names.update(names)
        return names if len(names) > 1 else names[0] if names else None


def not_a_string(cell: Any, role: str) -> str | None:
    """Say why a cell cannot be read as the `text` or the `label`, if it cannot."""
    if not isinstance(cell, list | tuple | dict | bytes):
        return None
    kind = {dict: "an object", bytes: "raw bytes"}.get(type(cell), "a list")
    return f"the {role} is {kind}, not a string. Choose another --{role}-column."


def _scalar(cell: Any, index: int, role: str, blame: Blame) -> str:
    if problem := not_a_string(cell, role):
        raise blame(index, problem)
    return cell_text(cell)
