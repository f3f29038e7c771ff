"""Recognising a table that comes with no name to tell its format, as through a pipe."""

import re

from lexloom.datasets.columns import ROLES, chosen_names, name_rank
from lexloom.datasets.formats.csv_rows import DELIMITERS, Dialect, find_dialect, sample_rows
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.headers import MAX_TITLE_ROWS, named_row
from lexloom.datasets.records import ReadOptions

# An object or an array of them, perhaps under a comment or a code fence, which the reader refuses.
_JSON = re.compile(r'\s*+(?:(?://|#|```).*+\s*+)*+(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
# Parquet's mark and then its first page or its footer; a zip archive.
_BINARY = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}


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
    """It is a table only if its header names a known column, or a flag speaks of columns."""
    lines = text.encode(errors="replace").splitlines(keepends=True)
    labels = options.wants_labels and options.label_column
    has_flag = bool(options.text_column or labels) or options.header is not None
    # Parsing takes longer than reading a small file, and most prose needs none.
    pieces = re.split(f'[{DELIMITERS}"\r\n]', b"".join(lines[: 2 * MAX_TITLE_ROWS]).decode())
    if not (has_flag or any(name_rank(p, r, options) for p in pieces for r in ROLES)):
        return "text"
    if _is_one_column(lines, options):
        return "csv"
    dialect = find_dialect(lines, DELIMITERS, options)
    rows = sample_rows(lines, dialect)
    index, score = named_row(rows, options)
    header, *below = rows[index:]
    if len(header) < 2 or PREFIX in "".join(rows[0]):
        return "text"
    # Prose has commas and words such as "question" too, so the rows below must bear it out.
    widths = [len(row) for row in below]
    if not score:
        is_table = has_flag and not dialect.skipinitialspace
        is_table = is_table and 2 * widths.count(len(header)) >= len(below)
    elif index or dialect.skipinitialspace:
        is_sentence = header[-1].endswith((".", "?", "!"))
        is_table = not is_sentence and len(below) > max(1, 2 * widths.count(1))
    else:
        is_table = not below or len(below) > 2 * widths.count(1)
    return "text" if not is_table else "tsv" if dialect.delimiter == "\t" else "csv"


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
        return head.decode(options.encoding or "utf-8", "replace").removeprefix("\ufeff")
    except UnicodeError:  # Reading will say so, with the line.
        return ""
