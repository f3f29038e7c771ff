"""Recognising a table that comes with no name to tell its format, as through a pipe."""

import re
from collections import Counter
from collections.abc import Sequence

from lexloom.datasets.columns import chosen_names
from lexloom.datasets.formats.csv_rows import DELIMITERS, Dialect, find_dialect, sample_rows
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.headers import SAMPLE_ROWS, filled_width, is_numbered, named_row
from lexloom.datasets.records import ReadOptions, Row, Rows
from lexloom.datasets.streams import BYTE_ORDER_MARK

# An object or an array of them, perhaps under a comment or a code fence, which the reader refuses.
_JSON = re.compile(r'\s*+(?:(?://|#|```).*+\s*+)*+(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
# Parquet's mark and then its first page or its footer; a zip archive.
_BINARY = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
# A delimiter as only tables have it. In prose a space follows, or it is in a number such as 1,000.
_TIGHT = r"{0}(?![\s{0}]|$|(?<=\d.)\d\d\d\b)"
# A row of names, which unlike a sentence has no punctuation but its delimiters.
_NAMES = re.compile(rf'[\w\s"{DELIMITERS}-]*')


def recognised_format(head: bytes, options: ReadOptions) -> str:
    """The format of a file that starts with `head`."""
    return marked_format(head, options) or _delimited_format(_decoded(head, options), options)


def marked_format(head: bytes, options: ReadOptions) -> str | None:
    """The format that the first bytes of a file show beyond doubt."""
    for mark, name in _BINARY.items():
        if head.startswith(mark):
            return name
    return "jsonl" if _JSON.match(_decoded(head, options)) else None


def _delimited_format(text: str, options: ReadOptions) -> str:
    lines = text.encode(errors="replace").splitlines(keepends=True)[:SAMPLE_ROWS]
    text = b"".join(lines).decode()
    if _is_one_column(lines, options):
        return "csv"
    # Parsing takes longer than reading a small file, and most prose needs none.
    first = b"".join(lines[:1]).decode()
    names = first if _NAMES.fullmatch(first) else ""
    likely = [mark for mark in DELIMITERS if mark in names or _has_tight(mark, text)]
    if not likely:
        return "text"
    dialect = find_dialect(lines, "".join(likely), options)
    rows = sample_rows(lines, dialect)
    index, score = named_row(rows, options)
    header, *below = rows[index:]
    if PREFIX in text and (index or not score or PREFIX in "".join(header)):
        return "text"
    if len(below) > 1 and not text.endswith(("\n", "\r")):
        below.pop()  # It may be cut short.
    if sum(bool(cell.strip()) for cell in header) < 2:
        is_table = False
    elif score:
        is_table = _heads_a_table(header, below, dialect, is_first=not index)
    else:
        is_table = _is_unnamed_table(header, below, dialect, options)
    return "text" if not is_table else "tsv" if dialect.delimiter == "\t" else "csv"


def _heads_a_table(header: Row, rows: Rows, dialect: Dialect, is_first: bool) -> bool:
    """Say whether a row with a known name heads a table. Prose has words like "question" too."""
    if dialect.spaced:
        is_names = bool(_NAMES.fullmatch("".join(header)))
        return is_names and len(rows) >= 2 and _evenness(header, rows) >= 0.95
    if not is_first:
        return len(rows) >= 2 and _evenness(header, rows) >= 0.5
    return sum(len(row) == len(header) or _is_tight(row) for row in rows) >= len(rows) / 2


def _is_unnamed_table(first: Row, rows: Rows, dialect: Dialect, options: ReadOptions) -> bool:
    """With no known name, it takes enough different rows of one width."""
    chosen = options.text_column or options.label_column or options.header is not None
    if chosen or is_numbered(first):
        fewest = 1
    elif all(cell.isascii() and cell.isidentifier() for cell in first):
        fewest = 2
    else:
        fewest = 3 if dialect.delimiter == "\t" else 5
    different = {first, *rows}
    enough = sum(map(_is_tight, different)) >= max(fewest, 0.8 * len(different))
    return enough and not dialect.spaced and _evenness(first, rows) >= 0.95


def _evenness(header: Row, rows: Rows) -> float:
    """The share of rows that have the commonest width. Spare delimiters may end any of them."""
    widths = Counter(len(row) for row in rows if filled_width(row) <= len(header) and len(row) > 1)
    return max(widths.values(), default=0) / len(rows) if rows else 1


def _is_tight(row: Sequence[str]) -> bool:
    return _has_tight("\0", "\0".join(row))


def _has_tight(delimiter: str, text: str) -> bool:
    return bool(re.search(_TIGHT.format(re.escape(delimiter)), text))


def _is_one_column(lines: list[bytes], options: ReadOptions) -> bool:
    """The first line must be the text column's exact name, and any comma below be in quotes."""
    names = chosen_names("text", options) or ["text", *options.preferred_columns]
    # A lone line is a header only if it has ended, and nobody is waiting for its answer.
    is_header = len(lines) > 1 or (not options.interactive and b"".join(lines).endswith(b"\n"))
    if not is_header or lines[0].decode().strip('"\r\n') not in names:
        return False
    return set(map(len, sample_rows(lines, Dialect(",")))) == {1}


def _decoded(head: bytes, options: ReadOptions) -> str:
    try:
        return head.decode(options.encoding or "utf-8", "replace").removeprefix(BYTE_ORDER_MARK)
    except UnicodeError:  # Reading will say so, with the line.
        return ""
