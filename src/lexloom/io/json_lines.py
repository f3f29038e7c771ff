"""JSON Lines: one object on each line. One array of objects is read too."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from lexloom import limits
from lexloom.io.cells import LabelReader, read_texts
from lexloom.io.columns import find_layout, quote
from lexloom.io.records import Batch, Findings, ReadOptions, Source
from lexloom.io.streams import BYTE_ORDER_MARK, Lines, too_long

# Objects, their lines, their numbers, and what those numbers count.
_Parsed = tuple[list[Any], list[str], Sequence[int], str]

_ADVICE = 'Each line must be one object, such as {"text": "good", "label": "yes"}.'
_ARRAY_BATCH = 4096


def read_json_lines(
    source: Source, options: ReadOptions, labels: LabelReader, findings: Findings
) -> Iterator[Batch]:
    layout = None
    for objects, lines, numbers, unit in _parse(source, options):
        blame = source.blame(numbers, unit)
        if set(map(type, objects)) != {dict}:
            index = next(at for at, value in enumerate(objects) if not isinstance(value, dict))
            raise blame(index, f"{quote(lines[index].strip())} is not an object. {_ADVICE}")
        names = list(dict.fromkeys(chain.from_iterable(objects)))
        # Records may leave out a key, so the first label can come late.
        if layout is None or (layout.label is None and set(names) - set(layout.names)):
            known: list[str] = layout.names if layout else []
            layout = find_layout(list(dict.fromkeys(known + names)), source, options)
            layout.report(options, findings)
            options = replace(options, text_column=layout.names[layout.text])
        texts = read_texts(_column(objects, layout.names[layout.text]), blame)
        found = None
        if layout.label is not None and options.wants_labels:
            found = labels.read(_column(objects, layout.names[layout.label]), blame)
        yield Batch(source, texts, found, numbers, names, partial(_columns, objects, names), lines)


def _column(objects: list[dict[str, Any]], name: str) -> list[Any]:
    return [record.get(name) for record in objects]


def _columns(objects: list[dict[str, Any]], names: list[str]) -> list[list[Any]]:
    return [_column(objects, name) for name in names]


def _parse(source: Source, options: ReadOptions) -> Iterator[_Parsed]:
    chunks = iter(Lines(source, options.encoding))
    started = False
    for first, lines in chunks:
        numbers: Sequence[int] = range(first, first + len(lines))
        if any(map(str.isspace, lines)):
            numbers = [at for at, line in enumerate(lines, first) if not line.isspace()]
        if not numbers:
            continue
        if not started and lines[numbers[0] - first].lstrip().startswith("["):
            yield from _parse_array(chain([(first, lines)], chunks), first, source)
            return
        started = True
        if len(numbers) < len(lines):
            lines = [lines[number - first] for number in numbers]
        try:
            # One call for the batch is several times faster than one for each line.
            objects = json.loads(f"[{','.join(lines)}]")
        except (ValueError, RecursionError):
            objects = []
        if len(objects) != len(lines):
            lines = [line.removeprefix(BYTE_ORDER_MARK) for line in lines]  # From joined files.
            objects = [
                _loads(line.rstrip("\r\n"), number, source)
                for line, number in zip(lines, numbers, strict=True)
            ]
        yield objects, lines, numbers, "line"


def _parse_array(
    chunks: Iterator[tuple[int, list[str]]], first: int, source: Source
) -> Iterator[_Parsed]:
    pieces, size = [], 0
    for _, lines in chunks:
        pieces.append("".join(lines))
        size += len(pieces[-1])
        if size > limits.MAX_RECORD_LENGTH:
            raise too_long(source, first, f" A JSON array counts as one record. {_ADVICE}")
    objects = _loads("".join(pieces), first, source)
    for start in range(0, len(objects), _ARRAY_BATCH):
        batch = objects[start : start + _ARRAY_BATCH]
        lines = [json.dumps(value, ensure_ascii=False) + "\n" for value in batch]
        yield batch, lines, range(start + 1, start + 1 + len(batch)), "record"


def _loads(text: str, number: int, source: Source) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise source.error(
            number + error.lineno - 1,
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). {_ADVICE} "
            "For another format, give --input-format.",
        ) from error
    except (ValueError, RecursionError) as error:
        raise source.error(number, "the JSON is nested too deeply or has a huge number.") from error
