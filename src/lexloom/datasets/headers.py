"""Finding the header of a CSV file or a sheet, or that it has none, from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lexloom.datasets.columns import ROLES, Layout, chosen_names, find_layout, listing, name_rank
from lexloom.datasets.records import Batch, Findings, ReadOptions, Row, Rows, Source
from lexloom.datasets.streams import LINES_ADVICE
from lexloom.datasets.values import cell_text

# Rows to look at: enough for a label to come round again.
SAMPLE_ROWS = 200
# Titles and export details take a few rows. Further down, a match is more likely a text.
MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")
# Names that a program counted off: 0, 1, 2 in pandas, and V1, V2 in R.
_COUNTED = re.compile(r"0,1(,2)?|([a-z_]+)(0,\2[1]|1,\2[2])(,.*)?", re.IGNORECASE)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def named_row(rows: Rows, options: ReadOptions) -> tuple[int, int]:
    """Return the row that best names the columns and its score, or the first filled row and 0."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)][:MAX_TITLE_ROWS]
    best, best_score, widest_above = (filled or [0])[0], 0, 0
    for index in filled if options.header is not False else ():
        row = rows[index]
        text, label = ([name_rank(cell, role, options) for cell in row] for role in ROLES)
        score, width = max(text) + max(label), sum(bool(cell.strip()) for cell in row)
        if score and not (any(text) and any(label)):
            # One known word may be data: a text under rows as wide as its own, or a label such as
            # "question", which comes again in its column.
            at = max(text, label).index(score)
            again = [other for other in rows if other[at : at + 1] == (row[at],) and other != row]
            score *= width > widest_above and len(again) <= (row[at] == "text")
        if score > best_score:
            best, best_score = index, score
        widest_above = max(widest_above, width)
    return best, best_score


def find_table(
    rows: Rows, source: Source, options: ReadOptions, findings: Findings
) -> tuple[int, Layout]:
    """Return the index of the first row of data, and the layout. Some row must be filled."""
    index, score = named_row(rows, options)
    first, below = rows[index], [row for row in rows[index + 1 :] if not is_blank(row)]
    header = options.header
    if header is None:
        by_name = any(chosen_names(role, options) for role in ROLES)
        header = True if score or by_name else _looks_like_header(first, below)
    if header is None:
        raise source.error(
            None,
            f"cannot tell whether the first row is a header. It holds {listing(first)}. "
            "Say --header or --no-header, and choose columns with --text-column and "
            f"--label-column. {LINES_ADVICE}",
        )
    if header:
        findings.skipped["row(s) above the header"] += sum(not is_blank(r) for r in rows[:index])
        names, width = list(first), _filled_width(first)
    else:
        # The commonest width, so that the row with a stray comma is the one that gets the blame.
        length = Counter(map(len, below := [first, *below])).most_common(1)[0][0]
        width = max(_filled_width(row) for row in below if len(row) == length)
        names = [f"column_{number}" for number in range(1, width + 1)]
    is_pair = width == 2 and not (header and any(name_rank(n, "text", options) for n in names))
    pair = [[row[at] for row in below if row[1:]] for at in (0, 1)] if is_pair else []
    layout = find_layout(names[:width], source, options, pair)
    return index + 1 if header else 0, replace(layout, names=names, has_header=header)


def _filled_width(row: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(row, 1) if cell.strip()), default=0)


def _looks_like_header(first: Row, below: Rows) -> bool | None:
    """Say whether a row of unknown words is a header, or None if nothing shows it."""
    if _COUNTED.fullmatch(",".join(first[:3]).rstrip(",")):
        return True
    signs = set()
    for column, cell in enumerate(map(str.strip, first) if len(first) > 1 else ()):
        values = Counter(filter(None, (row[column].strip() for row in below if row[column:])))
        if cell in values:
            signs.add(False)
        elif cell and values and all(map(_NUMBER.fullmatch, values)):
            signs.add(not _NUMBER.fullmatch(cell))
        elif cell and len(values) > 1 and min(values.values()) > 2:
            signs.add(True)
    return signs.pop() if len(signs) == 1 else None


def without_filler(batches: Iterable[Batch], layout: Layout, findings: Findings) -> Iterator[Batch]:
    """Leave out the header where joined files repeat it, and the empty rows below a table."""
    names = layout.names[: _filled_width(layout.names)]
    empty: list[Batch] = []  # They are records only if a filled row follows.
    for batch in batches:
        if len(names) > 1 and names[-1] in batch.columns[len(names) - 1]:
            rows = zip(*batch.columns[: len(names)], strict=True)
            keep = [[cell_text(cell).lstrip("\ufeff") for cell in row] != names for row in rows]
            findings.skipped["repeated header(s)"] += keep.count(False)
            batch = batch.select(keep)
        end = count = len(batch.numbers)
        if batch.columns[1:] or not batch.style:  # In CSV of one column, a blank line is a cell.
            while end and is_blank([cell_text(column[end - 1]) for column in batch.columns]):
                end -= 1
        if end:
            yield from empty
            empty = []
        if end < count:
            empty.append(batch.select([at >= end for at in range(count)]))
            batch = batch.select([at < end for at in range(count)])
        yield batch
    if empty:
        empty[0].source.refuse_cut()
    # In a sheet they are only cells that have a format.
    findings.skipped["empty row(s) below the table"] += sum(len(b.lines) for b in empty)
