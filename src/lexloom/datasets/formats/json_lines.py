"""JSON Lines: one object on each line. One array of objects is read too."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from typing import Any

from lexloom import limits
from lexloom.datasets.cells import LabelReader, not_a_string, read_texts
from lexloom.datasets.columns import Layout, find_layout, quote
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.streams import BYTE_ORDER_MARK, Lines, too_long

_ADVICE = 'Each line must be one object, such as {"text": "good", "label": "yes"}.'
_ARRAY_BATCH = 4096
# The scan tries the keys one by one, so past this many it would be slower than a parser.
_MOST_KEYS = 128


@dataclass
class _Values:
    """Parsed values, with their lines and numbers, and what those numbers count."""

    items: list[Any]
    lines: list[str]
    numbers: Sequence[int]
    unit: str = "line"


def read_json_lines(
    source: Source, options: ReadOptions, labels: LabelReader, findings: Findings
) -> Iterator[Batch]:
    return _Reader(source, options, labels, findings).batches()


@dataclass
class _Reader:
    source: Source
    options: ReadOptions
    labels: LabelReader
    findings: Findings
    layout: Layout | None = None

    def batches(self) -> Iterator[Batch]:
        file = Lines(self.source, self.options, self.findings)
        blocks, started = file.blocks(), False
        for block in blocks:
            if batch := self._scanned(block, file):
                yield batch
                continue
            lines = file.decode(block)
            numbers: Sequence[int] = file.count(lines)
            filled = lines
            if any(map(str.isspace, lines)):
                flags = [not line.isspace() for line in lines]
                filled = list(compress(lines, flags))
            if not filled:
                continue
            if not started and filled[0].lstrip().startswith("["):
                parts = self._array("".join(lines), numbers[0], blocks, file)
            else:
                numbers = numbers if filled is lines else list(compress(numbers, flags))
                parts = iter([self._parsed(filled, numbers)])
            started = True
            yield from filter(None, map(self._batch, parts))

    def _scanned(self, block: bytes, file: Lines) -> Batch | None:
        """Prediction needs only the texts, so it is spared building the objects."""
        if self.layout is None or not file.worth_packing(block):
            return None
        if len(names := self.layout.names) > _MOST_KEYS:
            return None
        from lexloom.datasets.formats.json_scan import scan_objects

        if not (found := scan_objects(block, [names[self.layout.text], *names])):
            return None
        texts, lines = found

        def columns() -> list[list[Any]]:
            return _columns(list(map(json.loads, lines)), names)

        return Batch(self.source, texts, None, file.count(lines), names, columns, lines)

    def _batch(self, values: _Values) -> Batch | None:
        if set(map(type, values.items)) - {dict}:
            problems = [
                None
                if isinstance(item, dict)
                else f"{quote(line.strip())} is not an object. {_ADVICE}"
                for item, line in zip(values.items, values.lines, strict=True)
            ]
            values = self._without(values, problems)
        if not values.items:
            return None
        names = list(dict.fromkeys(chain.from_iterable(values.items)))
        layout = self._layout_with(names)
        cells = _column(values.items, layout.names[layout.text])
        if set(map(type, cells)) & {list, dict}:
            values = self._without(values, [not_a_string(cell, "text") for cell in cells])
            cells = _column(values.items, layout.names[layout.text])
        blame = self.source.blame(values.numbers, values.unit)
        texts, found = read_texts(cells, blame), None
        if layout.label is not None and self.options.wants_labels:
            found = self.labels.read(_column(values.items, layout.names[layout.label]), blame)
        columns = partial(_columns, values.items, names)
        return Batch(
            self.source,
            texts,
            found,
            values.numbers,
            names,
            columns,
            values.lines,
            unit=values.unit,
        )

    def _layout_with(self, names: list[str]) -> Layout:
        known = self.layout.names if self.layout else []
        # Records may leave out a key, so the first label can come late.
        if self.layout is None or (self.layout.label is None and set(names) - set(known)):
            self.layout = find_layout(list(dict.fromkeys(known + names)), self.source, self.options)
            self.layout.report(self.options, self.findings)
            self.options = replace(self.options, text_column=self.layout.names[self.layout.text])
        elif len(known) <= _MOST_KEYS:
            self.layout = replace(self.layout, names=list(dict.fromkeys(known + names)))
        return self.layout

    def _parsed(self, lines: list[str], numbers: Sequence[int]) -> _Values:
        try:
            # One call for the batch is several times faster than one for each line.
            items = json.loads(f"[{','.join(lines)}]")
        except (ValueError, RecursionError):
            items = []
        if len(items) == len(lines):
            return _Values(items, lines, numbers)
        lines = [line.removeprefix(BYTE_ORDER_MARK) for line in lines]  # From joined files.
        items, problems, _ = zip(*(_loads(line.rstrip("\r\n")) for line in lines), strict=True)
        return self._without(_Values(items, lines, numbers), problems)

    def _array(
        self, start: str, first: int, blocks: Iterator[bytes], file: Lines
    ) -> Iterator[_Values]:
        pieces, size = [start], len(start)
        while size <= limits.MAX_RECORD_LENGTH and (lines := file.decode(next(blocks, b""))):
            file.count(lines)
            pieces.append("".join(lines))
            size += len(pieces[-1])
        if size > limits.MAX_RECORD_LENGTH:
            raise too_long(self.source, first, f" A JSON array counts as one record. {_ADVICE}")
        items, problem, offset = _loads("".join(pieces))
        if problem:
            raise self.source.error(first + offset, problem)
        for at in range(0, len(items), _ARRAY_BATCH):
            batch = items[at : at + _ARRAY_BATCH]
            lines = [json.dumps(item, ensure_ascii=False) + "\n" for item in batch]
            yield _Values(batch, lines, range(at + 1, at + 1 + len(batch)), "record")

    def _without(self, values: _Values, problems: Sequence[str | None]) -> _Values:
        for problem, line, number in zip(problems, values.lines, values.numbers, strict=True):
            if problem:
                self.findings.reject(self.source, number, problem, line, values.unit)
        keep = [not problem for problem in problems]
        return _Values(
            list(compress(values.items, keep)),
            list(compress(values.lines, keep)),
            list(compress(values.numbers, keep)),
            values.unit,
        )


def _column(objects: list[dict[str, Any]], name: str) -> list[Any]:
    return [record.get(name) for record in objects]


def _columns(objects: list[dict[str, Any]], names: list[str]) -> list[list[Any]]:
    return [_column(objects, name) for name in names]


def _loads(text: str) -> tuple[Any, str | None, int]:
    """Return the value, or else the problem and how many lines down it is."""
    try:
        return json.loads(text), None, 0
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        problem = f"not valid JSON ({fault}). {_ADVICE} For another format, give --input-format."
        return None, problem, error.lineno - 1
    except (ValueError, RecursionError):
        return None, "the JSON is nested too deeply or has a huge number.", 0
