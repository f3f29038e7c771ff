"""Excel workbooks, read and written a row at a time through openpyxl."""

import datetime
import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice, zip_longest
from typing import Any, BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, quote
from lexloom.datasets.formats.names import import_extra
from lexloom.datasets.headers import SAMPLE_ROWS, find_table, is_blank, named_row, without_filler
from lexloom.datasets.records import Batch, Fields, Findings, ReadOptions, Records, Rows, Source
from lexloom.datasets.streams import reading, seekable
from lexloom.datasets.values import cell_text, cell_texts
from lexloom.errors import LexloomError

# Excel's own limits.
_MAX_ROWS = 2**20
_MAX_CELL_LENGTH = 2**15 - 1
_BATCH_ROWS = 2048
# The format writes a character that XML cannot hold as _xHHHH_, and a literal _x as _x005F_x.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_TO_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_Row = tuple[int, list[Any]]


def read_xlsx(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    options, findings = cells.options, cells.findings
    import_extra("openpyxl", "xlsx")
    with reading(source, "an xlsx workbook"):
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            book = _load_workbook(seekable(stream))
        with closing(book):
            sheet = _choose_sheet(book, options, findings)
            if sheet is None:
                return
            sample = _sample(sheet)
            start, layout = find_table(sample, source, options, findings)
            batches = _batches(islice(_rows(sheet), start, None), layout, source)
            for batch in without_filler(batches, layout, findings):
                yield cells.fill(batch, layout, batch.columns.__getitem__)


def _load_workbook(file: BinaryIO) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl would undo one escape here, so that _x005F_x000D_ looked like another."""
            if part := self.package.find(SHARED_STRINGS):
                with self.archive.open(part.PartName[1:]) as strings:
                    for _, node in iterparse(strings):
                        if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                            self.shared_strings.append(Text.from_tree(node).content)
                            node.clear()

    reader = Reader(file, read_only=True, data_only=True, keep_links=False)
    reader.read()
    return reader.wb


def _choose_sheet(book: Any, options: ReadOptions, findings: Findings) -> Any:
    """Take the first visible sheet among those whose header is the best known."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    samples = {sheet: sample for sheet in visible if (sample := _sample(sheet))}
    if not samples:
        return None
    sheet = max(samples, key=lambda sheet: named_row(samples[sheet], options)[1])
    if len(samples) > 1:
        findings.layouts[f"sheet {quote(sheet.title)}"] = None
        findings.skipped["other sheet(s)"] += len(samples) - 1
    return sheet


def _sample(sheet: Any) -> Rows:
    rows = [tuple(map(cell_text, row)) for _, row in islice(_rows(sheet), SAMPLE_ROWS)]
    # A sheet does not store the empty cells that end a row.
    width = max(map(len, rows), default=0)
    return [row + ("",) * (width - len(row)) for row in rows]


def _rows(sheet: Any) -> Iterator[_Row]:
    """Yield the rows from the first filled one, without the empty cells at their ends."""
    sheet.reset_dimensions()  # Some programs state a wrong size, and openpyxl would stop there.
    rows = (list(map(_value, cells)) for cells in islice(sheet.iter_rows(), _MAX_ROWS))
    for number, row in dropwhile(lambda at: is_blank(cell_texts(at[1])), enumerate(rows, 1)):
        while row and row[-1] is None:
            row.pop()
        yield number, row


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":  # #N/A and the like say that there is no value.
        return None
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    # A code such as 007 is often the number 7 in the format 000.
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value


def _batches(rows: Iterator[_Row], layout: Layout, source: Source) -> Iterator[Batch]:
    """Columns to the right of the header have no name, but they are kept."""
    names = layout.names
    while True:
        some = dict(islice(rows, _BATCH_ROWS))
        named = list(zip_longest(names, *some.values()))
        names, columns = [name or "" for name, *_ in named], [cells for _, *cells in named]
        yield Batch(source, list(some), names, columns, layout.has_header)
        if len(some) < _BATCH_ROWS:
            return


def write_xlsx(file: BinaryIO, first: Batch, records: Records, fields: Fields) -> None:
    openpyxl = import_extra("openpyxl", "xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if _excel_holds(value):
            return value
        text = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
        if len(text) > _MAX_CELL_LENGTH:
            raise LexloomError(
                f"Row {number} has a text of {len(text):,} characters, and an xlsx cell holds "
                f"{_MAX_CELL_LENGTH:,}. Write CSV or JSON Lines instead."
            )
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # Otherwise a text that starts with = becomes a formula.
        return cell

    rows = (row for batch, added in records for row in zip(*batch.columns, *added, strict=True))
    try:
        for number, row in enumerate(chain([(*first.names, *fields)] * first.has_header, rows), 1):
            if number > _MAX_ROWS:
                raise LexloomError(f"A sheet holds {_MAX_ROWS:,} rows. Write CSV instead.")
            sheet.append(list(map(cell, row)))
    finally:
        # Saving is also the only way to make openpyxl remove its temporary file.
        # It seeks as it saves, which a pipe or a compressor does not allow.
        book.save(archive := io.BytesIO())
    file.write(archive.getbuffer())


def _excel_holds(value: Any) -> bool:
    """It keeps 15 digits, which would round a long id, and no time zone or year before 1900."""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < 10**15)
