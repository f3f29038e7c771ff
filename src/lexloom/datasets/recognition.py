"""Recognising a table that comes with no name to tell its format, as through a pipe."""

import io
import re
from collections import Counter

from lexloom.datasets.columns import chosen_names
from lexloom.datasets.formats.csv_rows import DELIMITERS, Dialect, find_dialect, sample_rows
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.headers import filled_width, named_row
from lexloom.datasets.records import ReadOptions
from lexloom.datasets.streams import BYTE_ORDER_MARK

# An object or an array of them, perhaps under a comment or a code fence, which the reader refuses.
_JSON = re.compile(r'\s*+(?:(?://|#|```).*+\s*+)*+(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
# Parquet's mark and then its first page or its footer; a zip archive.
_BINARY = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
# Without a known header, it takes this many different rows of one width to make a table.
_FEWEST_ROWS = {"\t": 3}
_FEWEST_OTHER_ROWS = 5
# Looking for rows takes longer than reading a small file, so it ends after this many without any.
_MOST_PLAIN_FILES = 100


class Recogniser:
    def __init__(self, options: ReadOptions) -> None:
        self._options, self._plain_in_a_row = options, 0

    def format_of(self, head: bytes) -> str:
        """The format of the next file, which starts with `head`."""
        name = marked_format(head, self._options) or "text"
        if name == "text" and self._plain_in_a_row < _MOST_PLAIN_FILES:
            name = _delimited_format(_decoded(head, self._options), self._options)
        self._plain_in_a_row = self._plain_in_a_row + 1 if name == "text" else 0
        return name


def marked_format(head: bytes, options: ReadOptions) -> str | None:
    """The format that the first bytes of a file show beyond doubt."""
    for mark, name in _BINARY.items():
        if head.startswith(mark):
            return name
    return "jsonl" if _JSON.match(_decoded(head, options)) else None


def _delimited_format(text: str, options: ReadOptions) -> str:
    lines = io.StringIO(text, newline="").readlines()
    dialect = find_dialect(lines, DELIMITERS, options)
    rows = sample_rows(lines, dialect)
    index, score = named_row(rows, options)
    header, *below = rows[index:]
    if PREFIX in text and (index or not score or PREFIX in "".join(header)):
        return "text"
    if len(below) > 1 and not text.endswith(("\n", "\r")):
        below.pop()  # It may be cut short.
    if sum(bool(cell.strip()) for cell in header) < 2:
        return "csv" if _is_one_column(lines, options) else "text"

    # Spare delimiters may end the header, the rows or both.
    widths = Counter(len(row) for row in below if filled_width(row) <= len(header) and len(row) > 1)
    even = max(widths.values(), default=0) / len(below) if below else 1
    if score:
        # Prose may have a word such as "question" between its commas too.
        is_table = even >= 0.5 and (len(below) >= 2 or not (index or dialect.spaced))
    else:
        # In prose, a space follows each comma.
        tight = {tuple(row) for row in rows if not all(cell[:1] in " " for cell in row[1:])}
        fewest = _FEWEST_ROWS.get(dialect.delimiter, _FEWEST_OTHER_ROWS)
        if options.text_column or options.label_column or options.header is not None:
            fewest = 1
        enough = max(fewest, 0.8 * len(set(map(tuple, rows))))
        is_table = even >= 0.95 and not dialect.spaced and len(tight) >= enough
    return "text" if not is_table else "tsv" if dialect.delimiter == "\t" else "csv"


def _is_one_column(lines: list[str], options: ReadOptions) -> bool:
    """Only the very name that is expected shows that, above rows with their commas in quotes."""
    names = chosen_names("text", options) or ["text", *options.preferred_columns]
    header, *below = sample_rows(lines, Dialect(","))
    return header[0] in names and set(map(len, [header, *below])) == {1} and bool(below)


def _decoded(head: bytes, options: ReadOptions) -> str:
    try:
        return head.decode(options.encoding or "utf-8", "replace").removeprefix(BYTE_ORDER_MARK)
    except UnicodeError:  # Reading will say so, with the line.
        return ""
