"""Writing records as CSV, TSV, JSON Lines or plain text, always in UTF-8."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, BinaryIO

from lexloom.datasets.cells import cell_text
from lexloom.datasets.records import Batch, CsvStyle
from lexloom.datasets.streams import BYTE_ORDER_MARK

_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode


class _LineSink:
    def __init__(self, file: BinaryIO, fields: Mapping[str, Any]) -> None:
        self._file = file
        self._fields = list(fields)
        self._mid_line = False

    def close(self, finished: bool) -> None:
        pass

    def _put(self, lines: Iterable[str]) -> None:
        # Half a character from a JSON escape goes back out as that escape.
        self._put_bytes("".join(lines).encode(errors="backslashreplace"))

    def _copy(self, lines: Sequence[str]) -> None:
        if hasattr(lines, "joined"):
            self._put_bytes(lines.joined()[0].data)
        else:
            self._put(lines)

    def _put_bytes(self, data: bytes) -> None:
        if data:
            # One file's last line may have no end, and must not run into the next file's first.
            self._file.writelines([b"\n" * self._mid_line, data])
            self._mid_line = data[-1] not in b"\r\n"


class TextSink(_LineSink):
    """For records with no fields added, as plain text has no place for them."""

    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        if batch.source.format == "text" and batch.lines is not None:
            self._copy(batch.lines)
        else:
            self._put(text + "\n" for text in batch.texts)


class JsonLinesSink(_LineSink):
    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        lines = batch.lines if batch.source.format == "jsonl" else None
        if lines is None:
            members = _members(batch.unique_names() + self._fields, [*batch.columns(), *added])
            self._put(f"{{{text}}}\n" for text in members)
        elif not self._fields:
            self._copy(lines)
        else:
            # The line is extended, not rebuilt, so its numbers and escapes stay as they were.
            starts = [line.rstrip()[:-1].rstrip() for line in lines]
            self._put(
                f"{start}{'' if start.endswith('{') else ', '}{text}}}\n"
                for start, text in zip(starts, _members(self._fields, added), strict=True)
            )


class CsvSink(_LineSink):
    _style: CsvStyle | None = None

    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        is_first = self._style is None
        style = self._style = self._style or self._style_for(batch)
        if is_first and style.byte_order_mark:
            self._file.write(BYTE_ORDER_MARK.encode())
        same_delimiter = batch.style is not None and batch.style.delimiter == style.delimiter
        if same_delimiter and batch.lines is not None and not self._fields:
            self._put([batch.header_line * is_first, *batch.lines])
            return
        columns = (map(cell_text, column) for column in (*batch.columns(), *added))
        rows: list[Sequence[str]] = list(zip(*columns, strict=True))
        if is_first and batch.has_header:
            rows.insert(0, batch.names + self._fields)
        lines: list[str] = []
        # The csv module quotes a lone CR or LF only if its own line end has both.
        target = SimpleNamespace(write=lines.append)
        csv.writer(target, delimiter=style.delimiter, lineterminator="\r\n").writerows(rows)
        self._put(line[:-2] + style.line_end for line in lines)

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
