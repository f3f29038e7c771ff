"""Writing records with added fields as CSV, TSV or JSON Lines, always in UTF-8."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, BinaryIO

from lexloom.io.cells import cell_text
from lexloom.io.records import Batch, CsvStyle
from lexloom.io.streams import BYTE_ORDER_MARK

_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode


class _LineSink:
    def __init__(self, file: BinaryIO, fields: Mapping[str, Any]) -> None:
        self._file = file
        self._fields = list(fields)

    def close(self, finished: bool) -> None:
        pass

    def _put(self, lines: Iterable[str]) -> None:
        # Half a character from a JSON escape goes back out as that escape.
        self._file.write("".join(lines).encode(errors="backslashreplace"))


class JsonLinesSink(_LineSink):
    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        if batch.source.format == "jsonl" and batch.lines is not None:
            # The line is extended, not rebuilt, so its numbers and escapes stay as they were.
            starts = [line.rstrip()[:-1].rstrip() for line in batch.lines]
        else:
            starts = ["{" + text for text in _members(batch.unique_names(), batch.columns())]
        self._put(
            f"{start}{'' if start.endswith('{') else ', '}{members}}}\n"
            for start, members in zip(starts, _members(self._fields, added), strict=True)
        )


class CsvSink(_LineSink):
    _style: CsvStyle | None = None

    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        columns = (map(cell_text, column) for column in (*batch.columns(), *added))
        rows: list[Sequence[str]] = list(zip(*columns, strict=True))
        if self._style is None:
            self._style = self._style_for(batch)
            self._put([BYTE_ORDER_MARK * self._style.byte_order_mark])
            if batch.has_header:
                rows.insert(0, batch.names + self._fields)
        lines: list[str] = []
        # The csv module quotes a lone CR or LF only if its own line end has both.
        target = SimpleNamespace(write=lines.append)
        csv.writer(target, delimiter=self._style.delimiter, lineterminator="\r\n").writerows(rows)
        self._put(line[:-2] + self._style.line_end for line in lines)

    def _style_for(self, batch: Batch) -> CsvStyle:
        style = batch.style or CsvStyle()
        return style if batch.source.format == "csv" else replace(style, delimiter=",")


class TsvSink(CsvSink):
    def _style_for(self, batch: Batch) -> CsvStyle:
        return replace(batch.style or CsvStyle(), delimiter="\t")


def _members(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> list[str]:
    """Return `"name": value, ...` for each record."""
    members = [
        [key + _json(value) for value in column]
        for key, column in zip((_json(name) + ": " for name in names), columns, strict=True)
    ]
    return list(map(", ".join, zip(*members, strict=True)))


def _json(value: Any) -> str:
    # JSON has no NaN or infinity.
    if isinstance(value, float):
        return float.__repr__(value) if math.isfinite(value) else "null"
    try:
        return _encode_json(value)
    except ValueError:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{_json(str(k))}: {_json(v)}" for k, v in value.items()) + "}"
        return "[" + ", ".join(map(_json, value)) + "]"
