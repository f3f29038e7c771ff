"""JSON Lines: one object on each line. One array of objects is read too."""

import codecs
import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, dropwhile, repeat
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
from msgspec.json import Decoder

from lexloom import limits
from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, find_layout, quote
from lexloom.datasets.formats.sink import Sink, first_step, not_an_object, refuse_clash
from lexloom.datasets.records import Batch, Columns, Source, Table
from lexloom.datasets.spans import Spans
from lexloom.datasets.streams import decoded, not_text, reading, too_long
from lexloom.datasets.values import cell_text

_ADVICE = 'Each line must be one object, such as {"text": "good", "label": "yes"}.'
_ARRAY_BATCH = 4096
_FAULTS = (msgspec.DecodeError, ValueError, RecursionError)
# Python's json module writes two things that stricter parsers refuse: NaN and Infinity, and half
# of a character, as in a post that was cut inside an emoji. The first group is to be passed over.
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_HALF_CHARACTER = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.I)

_OBJECTS = Decoder(dict, float_hook=float)
_MEMBERS = Decoder(dict[str, msgspec.Raw])
_ENCODER = msgspec.json.Encoder(enc_hook=cell_text)
_encode = _ENCODER.encode


def read_json_lines(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    filled = dropwhile(lambda block: block[1].data.isspace(), cells.lines(stream, source))
    if (first := next(filled, None)) is None:
        return
    blocks, is_array = chain([first], filled), first[1].data.lstrip().startswith(b"[")
    reader = _Reader(replace(source, is_array=is_array), cells)
    for numbers, lines in _array(blocks, source, cells) if is_array else blocks:
        yield from reader.read(cells.decodable(Batch(reader.source, numbers, lines=lines)))


class _Reader:
    """Builds whole objects until the columns are settled, and from then on only their values."""

    def __init__(self, source: Source, cells: CellReader) -> None:
        self.source, self.cells = source, cells
        self._layout: Layout | None = None
        # The keys that lead to each column.
        self._paths: dict[str, tuple[str, ...]] = {}
        self._decoder: Decoder[Any] = _OBJECTS

    def read(self, batch: Batch) -> Iterator[Batch]:
        try:
            records = _decode_lines(self._decoder, batch.lines)
        except _FAULTS:
            batch.numbers, batch.lines = self._valid(batch.numbers, batch.lines)
            records = _decode(self._decoder, batch.lines)
        if not records:
            return
        is_whole = self._decoder is _OBJECTS
        layout = self._layout = self._settle(records) if is_whole else self._layout
        assert layout is not None

        def column(index: int) -> list[Any]:
            key, *inner = self._paths[layout.names[index]]
            if is_whole:
                values = list(map(dict.get, records, repeat(key)))
            else:
                values = list(map(attrgetter(f"field{self._keys(layout).index(key)}"), records))
            for key in inner:
                values = [value.get(key) if type(value) is dict else None for value in values]
            return values

        batch.table = partial(_table, batch.lines, self.source)
        yield self.cells.fill(batch, layout, column)

    def _settle(self, objects: list[dict[str, Any]]) -> Layout:
        options, text = self.cells.options, {}
        if self._layout:
            names = [self._layout.names[index] for index in self._layout.text]
            options = replace(options, text_column=names)
            text = {name: self._paths[name] for name in names}
        self._paths = _paths(objects) | text
        layout = find_layout(list(self._paths), self.source, options)
        layout.report(options, self.cells.findings)
        # Records may leave out a key, so the first label can come late.
        if layout.label or not options.wants_labels:
            with suppress(ValueError):
                self._decoder = Decoder(_struct(self._keys(layout)), float_hook=float)
        return layout

    def _keys(self, layout: Layout) -> list[str]:
        """The outermost keys that are read."""
        wanted = layout.wanted(self.cells.options)
        return list(dict.fromkeys(self._paths[layout.names[index]][0] for index in wanted))

    def _valid(self, numbers: Sequence[int], lines: Spans) -> tuple[list[int], Spans]:
        """Drop blank lines, and reject those that hold anything but one object."""
        valid = {}
        for number, line in zip(numbers, lines, strict=True):
            mended = line.removeprefix(codecs.BOM_UTF8)  # From joined files.
            if b"NaN" in line or b"Infinity" in line:
                mended = _finite(mended)
            try:
                if mended.strip():
                    _decode(self._decoder, [mended])
                    valid[number] = mended
            except _FAULTS as error:
                record = decoded(line)
                problem = _problem(error, record, self.cells.options.encoding)
                self.cells.findings.reject(self.source, number, problem, record)
        return list(valid), Spans.of(list(valid.values()))


def _paths(objects: list[dict[str, Any]]) -> dict[str, tuple[str, ...]]:
    """Name each field, outer ones first. A nested one is named like doc.text, if that is free."""
    paths: dict[str, tuple[str, ...]] = {}
    levels: list[tuple[tuple[str, ...], list[dict[str, Any]]]] = [((), objects)]
    for path, group in levels:
        for key in dict.fromkeys(chain.from_iterable(group)):
            paths.setdefault(".".join((*path, key)), (*path, key))
        inner = defaultdict(list)
        if dict in map(type, chain.from_iterable(map(dict.values, group))):
            for key, value in chain.from_iterable(map(dict.items, group)):
                if type(value) is dict:
                    inner[*path, key].append(value)
        levels += inner.items()
    return paths


def _struct(keys: Iterable[str], default: Any = None) -> Any:
    """A type to decode only these keys into, as field0, field1... ValueError if one has a quote."""
    rename = {f"field{index}": key for index, key in enumerate(keys)}
    fields = [(attribute, Any, default) for attribute in rename]
    return msgspec.defstruct("Record", fields, rename=rename, gc=False)


def _decode_lines(decoder: Decoder[Any], lines: Spans) -> list[Any]:
    """One value for each line, in one call if possible. That call pays no heed to line ends."""
    codes, ends = lines.codes, lines.stops[:-1] - 2
    first, last = codes[lines.starts], codes[ends - (codes[ends] == ord("\r"))]
    # No value can hold a closing brace, a line end and an opening one.
    if (first == ord("{")).all() and (last == ord("}")).all():
        with suppress(msgspec.DecodeError):
            if len(values := decoder.decode_lines(bytes(lines))) == len(lines):
                return values
    return _decode(decoder, lines)


def _decode(decoder: Decoder[Any], lines: Sequence[bytes]) -> list[Any]:
    try:
        return list(map(decoder.decode, lines))
    except msgspec.DecodeError:
        whole = partial(_HALF_CHARACTER.sub, lambda match: match[1] or rb"\ufffd")
        return list(map(decoder.decode, map(whole, lines)))


def _finite(text: bytes) -> bytes:
    return _NOT_FINITE.sub(lambda match: match[1] or b"null", text)


def _problem(error: Exception, record: str, encoding: str | None) -> str:
    if isinstance(error, UnicodeError):
        return not_text(encoding)
    if isinstance(error, RecursionError) or "out of range" in str(error):
        return "the JSON is nested too deeply or has a huge number."
    fault = str(error).removeprefix("JSON is malformed: ").replace("Input data was", "it is")
    if isinstance(error, msgspec.ValidationError):
        fault = f"{quote(record.strip())} is not an object"
    else:
        fault = f"not valid JSON{f' in {quote(record.strip())}' if record else ''}: {fault}"
    return f"{fault}. {_ADVICE} For another format, give --input-format."


def _array(
    blocks: Iterator[tuple[range, Spans]], source: Source, cells: CellReader
) -> Iterator[tuple[range, Spans]]:
    """Put each item of an array on a line of its own."""
    pieces, size, first = [], 0, 0
    for numbers, lines in blocks:
        first = first or numbers.start
        pieces.append(lines.data)
        size += len(pieces[-1].decode(errors="replace"))
        if size > limits.MAX_RECORD_LENGTH:
            raise too_long(source, first, f" A JSON array counts as one record. {_ADVICE}")
    text = b"".join(pieces)
    if b"NaN" in text or b"Infinity" in text:
        text = _finite(text)
    try:
        text.decode()  # Even where bad records are set aside, as the whole array is one.
        [items] = _decode(Decoder(list[msgspec.Raw]), [text])
    except _FAULTS as error:
        place = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(place[1]) if place else getattr(error, "start", len(text.rstrip()))
        problem = _problem(error, "", cells.options.encoding).replace(place[0] if place else "", "")
        raise source.error(first + text.count(b"\n", 0, offset), problem) from error
    for start in range(0, len(items), _ARRAY_BATCH):
        batch = items[start : start + _ARRAY_BATCH]
        lines = Spans.of([msgspec.json.format(item, indent=0) + b"\n" for item in batch])
        yield range(start + 1, start + 1 + len(lines)), lines


def _table(lines: Spans, source: Source) -> Table:
    with reading(source):
        objects = _decode_lines(_OBJECTS, lines)
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    return Table(names, lambda: [list(map(dict.get, objects, repeat(name))) for name in names])


class JsonLinesSink(Sink):
    """Lines are extended, not rebuilt, so that their numbers and escapes stay as they were."""

    def write(self, batch: Batch, added: Columns) -> None:
        lines, is_json = batch.lines, batch.source.format == "jsonl"
        if not is_json:
            table = batch.table()
            lines = _objects(table.unique_names(), list(map(_without_dates, table.columns())))
        if not self.fields:
            self.put_lines(bytes(lines))
        elif self.into:
            self.put_lines(self._nested(lines, list(_objects(self.fields, added)), batch))
        else:
            if not is_json or self._may_clash(lines):
                refuse_clash(batch.table().names, self.fields, batch.source)
            self.put_lines(_extended(lines, self.fields, added))

    def _may_clash(self, lines: Spans) -> bool:
        """Looking for the new keys alone takes a third of the time of building whole objects."""
        with suppress(*_FAULTS):
            records = Decoder(self._new_keys).decode_lines(bytes(lines))
            return records.count(self._new_keys()) < len(records)
        return True

    @cached_property
    def _new_keys(self) -> Any:
        return _struct(self.fields, msgspec.UNSET)

    def _nested(self, lines: Spans, new: list[bytes], batch: Batch) -> bytes:
        def inside(text: bytes, path: str, index: int) -> bytes:
            [fields] = _decode(_MEMBERS, [text])
            if not path:
                refuse_clash(fields, self.fields, batch.source)
                return text[:-1].rstrip() + b", " * bool(fields) + new[index][1:-1]
            name, rest = first_step(path, fields)
            old = bytes(fields.get(name, b"null"))
            if old != b"null" and not old.startswith(b"{"):
                raise batch.blame(index, not_an_object(name))
            fields[name] = inside(b"{}" if old == b"null" else old, rest, index)
            return b"{%b}" % b", ".join([b"%b: %b" % (_encode(k), v) for k, v in fields.items()])

        return b"".join(inside(line, self.into or "", at) + b"\n" for at, line in enumerate(lines))


def _extended(objects: Spans, names: Iterable[str], columns: Columns) -> bytes:
    """Each object on a line, with more members. NaN and infinity become null."""
    from lexloom.datasets.splicing import repeated, rstripped, spliced

    parts = [unclosed := rstripped(rstripped(objects), drop=1)]
    for name, column in zip(names, columns, strict=True):
        keys = repeated(b", %b: " % _encode(name), len(objects))
        if len(parts) == 1:  # An empty object takes no comma.
            keys.starts[objects.codes[unclosed.stops - 1] == ord("{")] = len(", ")
        parts += [keys, rstripped(Spans.lines_of(_ENCODER.encode_lines(column)))]
    return spliced([*parts, repeated(b"}\n", len(objects))])


def _objects(names: Iterable[str], columns: Columns) -> Spans:
    empty = Spans.lines_of(b"{}\n" * max(map(len, columns), default=0))
    return Spans.lines_of(_extended(empty, names, columns))


def _without_dates(column: Sequence[Any]) -> Sequence[Any]:
    """They are spelled as in a CSV file."""
    if any(issubclass(kind, datetime.date | datetime.timedelta) for kind in set(map(type, column))):
        return [None if value is None else cell_text(value) for value in column]
    return column
