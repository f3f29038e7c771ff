"""Results to standard output and notes to standard error, with users' text kept as text."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters, line separators, direction overrides and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, keep_lines: bool = False) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    lines = str(text).split("\n") if keep_lines else [str(text)]
    return "\n".join(_UNSAFE.sub(lambda match: ascii(match[0])[1:-1], line) for line in lines)


def note(text: str) -> None:
    print(printable(text, keep_lines=True), file=sys.stderr, flush=True)


def note_rows_written(count: int, output: str, escaped: int) -> None:
    formulas = f", with ' before {escaped:,} would-be formulas" if escaped else ""
    note(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {output}{formulas}.")


def show(text: str = "") -> None:
    """Print one line of results."""
    write_lines([printable(text)])


def write_lines(lines: Iterable[str]) -> None:
    """Print lines that are already safe, at once: a program may be waiting for them."""
    sys.stdout.write("\n".join([*lines, ""]))
    sys.stdout.flush()


def to_json(value: Any) -> str:
    """One line of ASCII. JSON has no NaN or infinity, so those become null."""
    return json.dumps(_finite(value))


def show_json(value: Any) -> None:
    write_lines([to_json(value)])


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        # JSON would spell the label True as "true", which is not its text form elsewhere.
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show_table(rows: Iterable[Sequence[object]], align: str) -> None:
    """Print columns, each aligned as its letter in `align` says: `<` or `>`.

    Nothing is wrapped or cut to the terminal's width, so that grep finds whole rows.
    """
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    write_lines("  ".join(map(padded, row, widths, align)).rstrip() for row in cells)
