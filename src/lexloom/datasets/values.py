"""Values of any type as text, and text that a spreadsheet would take for a formula."""

import datetime
import json
import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

# How Python holds bytes that are not UTF-8, in a file or in its name.
SURROGATE = re.compile("[\ud800-\udfff]")

# A spreadsheet runs a cell that starts like this, unless it is a number. An apostrophe prevents it.
_NUMBER = r"[-+](?:\d[\d.,]*+|\.\d++)(?:[eE][-+]?\d++)?%?"
_FORMULA = re.compile(rf"(?!\s*+{_NUMBER}\s*+\Z)(?:[\t\r]|\s*+[-=+@＝＋－＠])")
_MAYBE_FORMULA = re.compile(r"\0[\s=+\-@＝＋－＠]")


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
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def cell_texts(cells: Sequence[Any]) -> Sequence[str]:
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return cells
    # Printing numbers is most of the work of writing scores, and msgspec does it ten times faster.
    if kinds <= {int, float} and "null" not in (numbers := msgspec.json.encode(cells).decode()):
        return (numbers[1:-1] + ",").replace(".0,", ",").split(",")[:-1]
    return list(map(cell_text, cells))


@cache
def name_splits(name: str) -> list[tuple[str, str | None]]:
    """The ways to read a dotted name as a key and a path inside its value, longest key first."""
    dots = [at for at in reversed(range(len(name))) if name[at] == "."]
    return [(name, None), *((name[:at], name[at + 1 :]) for at in dots)]


def nested_value(value: Any, name: str) -> Any:
    """What a name such as doc.text or answers.0.text leads to, or None."""
    if type(value) is list:
        value = {str(index): item for index, item in enumerate(value)}
    for key, rest in name_splits(name) if type(value) is dict else ():
        found = value.get(key) if rest is None else nested_value(value.get(key), rest)
        if found is not None:
            return found
    return None


def formula_places(cells: Sequence[str]) -> list[int]:
    if not _MAYBE_FORMULA.search("\0" + "\0".join(cells)):
        return []
    return [at for at, match in enumerate(map(_FORMULA.match, cells)) if match]


def json_rows(matrix: Any) -> list[bytes]:
    """Each row of a float32 matrix as a JSON list, with no more digits than read back the same."""
    import numpy as np

    exact = short = matrix.astype(np.float64)
    powers = np.array([float(10**power) for power in range(23)])  # All that float64 holds exactly.
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(np.abs(exact))).astype(int)
        for digits in (9, 8, 7, 6):  # Nine are always enough, and zeros at the end are not printed.
            scale = powers.take(digits - 1 - exponents, mode="clip")
            rounded = np.rint(exact * scale) / scale
            short = np.where(rounded.astype(np.float32) == matrix, rounded, short)
    return [msgspec.json.encode(row.tolist()) for row in short]
