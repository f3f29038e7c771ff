"""Values of any type as text, and text that a spreadsheet would take for a formula."""

import datetime
import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

# How Python holds bytes that are not UTF-8, in a file or in its name.
SURROGATE = re.compile("[\ud800-\udfff]")

# A spreadsheet runs a cell that starts like this, unless it is a number. An apostrophe prevents it.
_NUMBER = r"[-+](?:\d[\d.,]*+|\.\d++)(?:[eE][-+]?\d++)?%?"
_FORMULA = rf"(?!\s*+{_NUMBER}\s*+\Z)(?:[\t\r]|\s*+[-=+@＝＋－＠])"
_MAYBE_FORMULA = re.compile(r"\0['\s=+\-@＝＋－＠]")
_LIVE = re.compile(_FORMULA)
_ESCAPED = re.compile(f"'++{_FORMULA}")
_LIVE_OR_ESCAPED = re.compile(f"'*+{_FORMULA}")


def cell_text(value: Any) -> str:
    """Return a value as a person would type it: 3.0 is "3", and null or NaN is ""."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text, skipkeys=True)
    if isinstance(value, datetime.datetime):
        # A spreadsheet's dates arrive as midnights.
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def cell_texts(cells: Sequence[Any]) -> Sequence[str]:
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return cells
    # Printing numbers is most of the work of writing scores, and msgspec does it ten times faster.
    if kinds <= {int, float} and "null" not in (numbers := msgspec.json.encode(cells).decode()):
        return (numbers[1:-1] + ",").replace(".0,", ",").split(",")[:-1]
    return list(map(cell_text, cells))


def escape_formulas(cells: Sequence[str], *, from_csv: bool) -> tuple[Sequence[str], int]:
    """The cells for a CSV file, and how many got an apostrophe.

    A text that only looks escaped gets one too, so that it reads back the same. In cells that come
    `from_csv`, such an apostrophe is an escape already.
    """
    if not _MAYBE_FORMULA.search("\0" + "\0".join(cells)):
        return cells, 0
    found = list(map((_LIVE if from_csv else _LIVE_OR_ESCAPED).match, cells))
    if count := len(found) - found.count(None):
        cells = ["'" + cell if match else cell for cell, match in zip(cells, found, strict=True)]
    return cells, count


def unescape_formulas(cells: Sequence[str]) -> list[str]:
    return [
        cell[1:] if "'" in cell and cell[0] == "'" and _ESCAPED.match(cell) else cell
        for cell in cells
    ]
