"""Finding the header of a CSV file or a sheet, or that it has none, from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lexloom.datasets.columns import (
    Layout,
    checked,
    chosen_columns,
    chosen_names,
    find_layout,
    listing,
    name_rank,
    plain_name,
    preferred,
)
from lexloom.datasets.records import Findings, ReadOptions, Row, Rows, Source
from lexloom.errors import LexloomError

# Rows to look at: enough for a label to come round again.
SAMPLE_ROWS = 200
# Titles and export details take a few rows. Further down, a match is more likely a text.
_MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def repeats_header(row: Sequence[str], names: Sequence[str]) -> bool:
    """Say whether a row is the header again, as where files were joined."""
    return len(names) > 1 and list(map(plain_name, row[: len(names)])) == list(
        map(plain_name, names)
    )


def filled_width(row: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(row, 1) if cell.strip()), default=0)


def is_numbered(row: Sequence[str]) -> bool:
    """Say whether the cells are names that a program counted off: 0, 1 in pandas, V1, V2 in R."""
    names = list(row[: filled_width(row)])
    stem = row[0].rstrip("01")
    counted = [f"{stem}{number}" for number in range(len(names) + 1)]
    if not stem:
        return names == counted[:-1]
    return stem.isidentifier() and len(names) > 1 and names in (counted[:-1], counted[1:])


def named_row(rows: Rows, options: ReadOptions) -> tuple[int, int]:
    """Return the row that best names the columns and its score, or the first filled row and 0."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)][:_MAX_TITLE_ROWS]
    best, best_score, widest_above = (filled or [0])[0], 0, 0
    for index in filled if options.header is not False else ():
        row = rows[index]
        text, label = (_best_rank(rows, index, role, options) for role in ("text", "label"))
        width = sum(bool(cell.strip()) for cell in row)
        # Under rows as wide as itself, a row with one known word is data that has that word.
        if text + label > best_score and ((text and label) or width > widest_above):
            best, best_score = index, text + label
        widest_above = max(widest_above, width)
    return best, best_score


def find_table(
    rows: Rows, source: Source, options: ReadOptions, findings: Findings
) -> tuple[int, Layout]:
    """Return the index of the first row of data, and the layout. Some row must be filled."""
    index, score = named_row(rows, options)
    first = rows[index][: filled_width(rows[index])]
    below = [row for row in rows[index + 1 :] if not is_blank(row)]
    header = options.header
    if header is None:
        by_name = chosen_names("text", options) or chosen_names("label", options)
        header = True if score or by_name else _looks_like_header(first, below)
    if header is None:
        raise source.error(
            None,
            f"cannot tell whether the first row is a header. It holds {listing(first)}. "
            "Say --header or --no-header, and choose columns with --text-column and "
            "--label-column. For one text on each line, give --input-format text.",
        )
    if header:
        findings.skipped["row(s) above the header"] += sum(not is_blank(r) for r in rows[:index])
        layout = _headed_layout(list(first), below, source, options)
    else:
        layout = _unnamed_layout([rows[index], *below], source, options)
    layout.report(options, findings)
    return index + 1 if header else 0, layout


def _best_rank(rows: Rows, index: int, role: str, options: ReadOptions) -> int:
    row, best = rows[index], 0
    for column, cell in enumerate(row):
        rank = name_rank(cell, role, options)
        # A label such as "question" reads like a name, but it comes again in its column.
        if rank > best and (
            len(row) == 1 or _names_both(row, options) or not _recurs(rows, index, column)
        ):
            best = rank
    return best


def _names_both(row: Row, options: ReadOptions) -> bool:
    return all(any(name_rank(cell, role, options) for cell in row) for role in ("text", "label"))


def _recurs(rows: Rows, index: int, column: int) -> bool:
    row = rows[index]
    same = [other for other in rows if other[column : column + 1] == (row[column],)]
    return any(not repeats_header(other, row) for other in same) and not (
        # One text may well be the word "text".
        len(same) == 2 and plain_name(row[column]) == "text"
    )


def _looks_like_header(first: Row, below: Rows) -> bool | None:
    """Say whether a row of unknown words is a header, or None if nothing shows it."""
    if is_numbered(first):
        return True
    verdicts = set()
    for column, cell in enumerate(first if len(first) > 1 else ()):
        values = Counter(row[column].strip() for row in below if column < len(row))
        del values[""]
        if not values or not cell.strip():
            continue
        if cell.strip() in values:
            verdicts.add(False)
        elif all(map(_NUMBER.fullmatch, values)):
            verdicts.add(not _NUMBER.fullmatch(cell))
        elif len(values) > 1 and min(values.values()) > 2:
            verdicts.add(True)
    return verdicts.pop() if len(verdicts) == 1 else None


def _headed_layout(names: list[str], rows: Rows, source: Source, options: ReadOptions) -> Layout:
    try:
        return find_layout(names, source, options)
    except LexloomError:
        # Names such as v1 and v2 say nothing, but the cells of two columns may.
        if len(names) == 2 and rows and not any(name_rank(n, "text", options) for n in names):
            with suppress(LexloomError):
                layout = _unnamed_layout([row[:2] for row in rows], source, options)
                if len(layout.names) == 2:
                    return replace(layout, names=names, has_header=True)
        raise


def _unnamed_layout(rows: Rows, source: Source, options: ReadOptions) -> Layout:
    # The commonest width, so that the row with a stray comma is the one that gets the blame.
    length = Counter(map(len, rows)).most_common(1)[0][0]
    width = max(1, *(filled_width(row) for row in rows if len(row) == length))
    names = [f"column_{index}" for index in range(1, width + 1)]
    columns = [[row[index] for row in rows if len(row) == length] for index in range(width)]
    text = chosen_columns(names, "text", source, options)
    label = chosen_columns(names, "label", source, options) if options.wants_labels else ()

    if width == 1:
        text = text or (0,)
    if width == 2 and not text:
        text = (1 - label[0],) if label else _wordier(columns)
    # The column that a model remembers comes last, as a number says less than a name.
    text = text or preferred(names, label, options)
    # Ids never repeat, and labels do.
    if width == 2 and len(text) == 1 and len(set(columns[1 - text[0]])) < len(columns[0]):
        label = label or (1 - text[0],)
    if not text or (not label and options.purpose == "labelled"):
        role = "label" if text else "text"
        raise source.error(
            None,
            f"with no header, cannot tell which column is the {role}. The first row holds "
            f"{listing(rows[0])}. Choose one by number with --{role}-column.",
        )
    return checked(Layout(names, text, label, has_header=False), source)


def _wordier(columns: list[list[str]]) -> tuple[int, ...]:
    """Return the one of two columns that is both the longer and the more like running text."""
    lengths = [sum(len(cell.encode(errors="replace")) for cell in cells) for cells in columns]
    longer = lengths.index(max(lengths))
    text, other = columns[longer], columns[1 - longer]
    spaces = [sum(cell.strip().count(" ") for cell in cells) for cells in (text, other)]
    unspaced_script = not "".join(text).isascii() and not spaces[1]
    return (longer,) if spaces[0] > 2 * spaces[1] or unspaced_script else ()
