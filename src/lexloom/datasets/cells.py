"""From the values in cells to texts and labels, the same way in every format."""

import datetime
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from lexloom import limits
from lexloom.datasets.columns import Layout
from lexloom.datasets.records import Batch, Blame, Findings, ReadOptions, RecordLabels

# How pandas, and our own writer, put a list in a CSV cell: ['a', 'b'], ["a", "b"] or [1, 2].
_ITEM = r"""'([^'\\]*)'|"([^"\\]*)"|(\d+)"""
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:,\s*|\s+|(?=\])))*\]")
# How Python holds bytes that are not UTF-8, in a file or in its name.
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


class CellReader:
    """Finds the texts and labels of one run's records, whatever their format."""

    def __init__(self, options: ReadOptions, findings: Findings) -> None:
        self.options, self.findings = options, findings
        self.labels = LabelReader(options.label_separator)

    def fill(self, batch: Batch, layout: Layout, column: Callable[[int], list[Any]]) -> Batch:
        """Give `batch` its texts and labels, from the cells of each `column` that is read."""
        texts, problems = column(layout.text), []
        if set(map(type, texts)) - {str}:
            problems = [not_a_string(cell, "text") for cell in texts]
            texts = list(map(cell_text, texts))
        # Lines have been held to the limit already.
        if batch.lines is None and max(map(len, texts), default=0) > limits.MAX_RECORD_LENGTH:
            raise batch.blame(
                texts.index(max(texts, key=len)),
                f"the text is over the limit of {limits.MAX_RECORD_LENGTH:,} characters.",
            )
        batch.texts = texts
        if layout.label is not None and self.options.wants_labels:
            batch.labels = self.labels.read(column(layout.label), batch.blame)
        for index, problem in enumerate(problems):
            if problem:
                record = batch.lines[index].decode() if batch.lines else texts[index]
                self.findings.reject(
                    batch.source, batch.numbers[index], problem, record, batch.unit
                )
        return batch.select([not problem for problem in problems]) if any(problems) else batch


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
