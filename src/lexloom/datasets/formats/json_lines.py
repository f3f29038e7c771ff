"""JSON Lines: one object on each line. One array of objects is read too."""

import codecs
import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count, dropwhile, repeat
from operator import attrgetter, methodcaller
from typing import Any, BinaryIO

import msgspec
from msgspec.json import Decoder

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import Layout, find_layout, quote
from lexloom.datasets.formats.writing import first_step, not_an_object, refuse_clash, unique_names
from lexloom.datasets.records import Batch, Columns, Fields, Findings, Source
from lexloom.datasets.streams import NumberedLines, decoded, is_text, joined, not_text, reading
from lexloom.datasets.values import cell_text, name_splits, nested_value
from lexloom.errors import LexloomError

_ADVICE = 'Each line must be one object, such as {"text": "good", "label": "yes"}.'
_UNWRAP = (
    "If the file is one object with the records in a list, take them out with `jq -c '.NAME[]'`, "
    "where NAME is the list's key."
)
_ARRAY_BATCH = 4096
_FAULTS = (msgspec.DecodeError, ValueError, RecursionError)
# Python's json module writes two things that stricter parsers refuse: NaN and Infinity, and a lone
# surrogate, as in a post that was cut inside an emoji. The first group is to be passed over.
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_LONE_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.I)
# An object whose first line leaves it open for the lines below.
_INDENTED = re.compile(rb'\{(?:.*[\[{,])?[ \t\r]*\n(?:[ \t"]|\{.*\},)')

_OBJECTS = Decoder(dict, float_hook=float)
_MEMBERS = Decoder(dict[str, msgspec.Raw])
_ENCODER = msgspec.json.Encoder(enc_hook=cell_text)
_encode = _ENCODER.encode


def read_json_lines(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    options, layout, decoder = cells.options, None, _OBJECTS
    filled = dropwhile(lambda block: all(map(bytes.isspace, block[1])), cells.lines(stream, source))
    if (first := next(filled, None)) is None:
        return
    blocks: Iterator[NumberedLines] = chain([first], filled)
    start = b"".join(first[1]).lstrip()
    if _INDENTED.match(start):
        problem = "an object spans several lines, and `jq -c .` would put it on one."
        raise source.error(None, f"{problem} {_UNWRAP}")
    if start.startswith(b"["):
        text = joined(blocks, source, f" A JSON array counts as one record. {_ADVICE}")
        if not is_text(text):  # Even where bad records are set aside, as the whole array is one.
            raise source.error(None, not_text(options.encoding))
        blocks, source = _array(_finite(text), first[0][0], source), replace(source, is_array=True)
    names: list[str] = []
    for numbers, lines in blocks:
        batch = cells.decodable(Batch(source, numbers, lines=lines))
        batch, objects = _objects(batch, decoder, cells.findings)
        if not objects:
            continue
        if layout is None or decoder is _OBJECTS:
            names = list(dict.fromkeys([*names, *_field_names(objects, options.names)]))
            try:
                layout = find_layout(names, source, options)
            except LexloomError as error:
                raise LexloomError(str(error), f" {_UNWRAP}" * (len(objects) == 1)) from None
            options = replace(options, text_column=[names[index] for index in layout.text])
            # Records may leave out a key, so the first label can come late.
            if layout.label or not options.wants_labels:
                wanted = [names[index] for index in layout.wanted(options)]
                decoder = _decoder_for(key for name in wanted for key, _ in name_splits(name))
        batch.unfiltered = batch.numbers, batch.lines
        yield cells.fill(batch, layout, partial(_column, objects, layout))


def _decoder_for(keys: Iterable[str], default: Any = None) -> Decoder[Any]:
    """Builds only these members, which is up to four times as fast. The others are just checked."""
    rename = {_attribute(key): key for key in keys}
    fields = [(attribute, Any, default) for attribute in rename]
    with suppress(ValueError):  # A Struct cannot have a key with a quote or a backslash.
        kind = msgspec.defstruct("Record", fields, rename=rename, gc=False)
        return Decoder(kind, float_hook=float)
    return _OBJECTS


def _attribute(key: str) -> str:
    return f"key_{key.encode().hex()}"


def _objects(batch: Batch, decoder: Decoder[Any], findings: Findings) -> tuple[Batch, list[Any]]:
    """Decode each line. Blank ones are dropped, and those that hold no one object are rejected."""
    with suppress(*_FAULTS):
        return batch, list(map(decoder.decode, batch.lines))
    objects = {}
    for at, line in enumerate(batch.lines):
        # Joined files have a byte-order mark where each began.
        batch.lines[at] = text = _finite(line.removeprefix(codecs.BOM_UTF8))
        try:
            if text.strip():
                objects[at] = _decode(decoder, text)
        except _FAULTS as error:
            problem = _problem(error, f" in {quote(decoded(line).strip())}")
            findings.reject(batch.source, batch.numbers[at], problem, decoded(line))
    return batch.select([at in objects for at in range(len(batch.lines))]), [*objects.values()]


def _decode(decoder: Decoder[Any], text: bytes) -> Any:
    try:
        return decoder.decode(text)
    except msgspec.DecodeError:
        return decoder.decode(_LONE_SURROGATE.sub(lambda match: match[1] or rb"\ufffd", text))


def _finite(text: bytes) -> bytes:
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    return _NOT_FINITE.sub(lambda match: match[1] or b"null", text)


def _problem(error: Exception, where: str = "") -> str:
    fault = str(error).removeprefix("JSON is malformed: ")
    if isinstance(error, RecursionError):
        fault = "it is nested too deeply"
    kind = "a record" if isinstance(error, msgspec.ValidationError) else "valid JSON"
    return f"not {kind}{where}: {fault}. {_ADVICE} For another format, give --input-format."


def _array(text: bytes, first: int, source: Source) -> Iterator[NumberedLines]:
    """Put each item of an array on a line of its own. `first` is the number of its first line."""
    try:
        items = _decode(Decoder(list[msgspec.Raw]), text)
    except _FAULTS as error:
        place = re.search(r"\(byte (\d+)\)", str(error))  # msgspec gives it nowhere else.
        offset = int(place[1]) if place else len(text.rstrip())
        raise source.error(first + text.count(b"\n", 0, offset), _problem(error)) from error
    for start in range(0, len(items), _ARRAY_BATCH):
        batch = items[start : start + _ARRAY_BATCH]
        lines = [msgspec.json.format(item, indent=0) + b"\n" for item in batch]
        yield range(start + 1, start + 1 + len(lines)), lines


def _field_names(objects: list[Any], asked: list[str]) -> Iterator[str]:
    """Name each field, outer ones first. A nested one is named like doc.text."""
    levels = [("", objects)]
    for prefix, group in levels:
        yield from (prefix + key for key in dict.fromkeys(chain.from_iterable(group)))
        inner = defaultdict(list)
        if dict in map(type, chain.from_iterable(map(dict.values, group))):
            for key, value in chain.from_iterable(map(dict.items, group)):
                if type(value) is dict:
                    inner[f"{prefix}{key}."].append(value)
        levels += inner.items()
    # A path through a list has a name only when it is asked for.
    yield from (name for name in asked if any(nested_value(o, name) is not None for o in objects))


def _column(records: list[Any], layout: Layout, index: int) -> list[Any]:
    """A key with dots goes before a nested field of that name, in the records that have both."""
    column: list[Any] = []
    for key, rest in name_splits(layout.names[index]):
        get = methodcaller("get", key) if type(records[0]) is dict else attrgetter(_attribute(key))
        values = list(map(get, records))
        if rest is not None:
            values = [nested_value(value, rest) for value in values]
        if column:
            values = [new if old is None else old for old, new in zip(column, values, strict=True)]
        column = values
    return column


def with_json_columns(batch: Batch) -> Batch:
    with reading(batch.source):
        objects = {at: _decode(_OBJECTS, line) for at, line in zip(*batch.unfiltered, strict=True)}
    names = list(dict.fromkeys(chain.from_iterable(objects.values())))
    kept = list(map(objects.__getitem__, batch.numbers))
    columns = [list(map(dict.get, kept, repeat(name))) for name in names]
    return replace(batch, names=names, columns=columns)


def json_lines(batch: Batch, added: Columns, fields: Fields, into: str | None) -> list[bytes]:
    """Lines are extended, not rebuilt, so that their numbers and escapes stay as they were."""
    lines, empty = batch.lines, [b"{}"] * len(batch.numbers)
    names, columns = ([], []) if into else (list(fields), list(added))
    if batch.source.format != "jsonl":
        refuse_clash(batch.names, names, batch.source)
        lines, names = empty, unique_names(batch.names) + names
        columns = [*map(_without_dates, batch.columns), *columns]
    elif names and _may_clash(lines, names):
        refuse_clash(with_json_columns(batch).names, names, batch.source)
    if names:
        lines = [_extended(lines, names, columns)]
    if fields and into:
        lines = lines[0].splitlines(True) if names else lines
        new = _extended(empty, fields, added).splitlines(True)
        nested = map(partial(_nested, batch, fields, into), lines, new, count())
        lines = [line + b"\n" for line in nested]
    return lines


def _may_clash(lines: list[bytes], names: list[str]) -> bool:
    decoder = _decoder_for(names, msgspec.UNSET)
    with suppress(*_FAULTS):
        return decoder.decode_lines(b"".join(lines)).count(decoder.decode("{}")) < len(lines)
    return True


def with_room_in(path: str, batch: Batch, findings: Findings) -> Batch:
    """Reject each record in which something other than an object stands at `path` or on the way."""
    keep = []
    for number, line in zip(batch.numbers, batch.lines, strict=True):
        value, rest = _decode(_OBJECTS, line), path
        while rest and type(value) is dict:
            name, rest = first_step(rest, value)
            value = value.get(name)
        keep.append(value is None or type(value) is dict)
        if not keep[-1]:
            findings.reject(batch.source, number, not_an_object(name), decoded(line))
    return batch.select(keep)


def _nested(batch: Batch, fields: Fields, path: str, text: bytes, new: bytes, index: int) -> bytes:
    members = _decode(_MEMBERS, text)
    if not path:
        refuse_clash(members, fields, batch.source)
        return text[:-1].rstrip() + b", " * bool(members) + new[1:-1]
    name, rest = first_step(path, members)
    old = bytes(members.get(name, b"null"))
    if old != b"null" and not old.startswith(b"{"):
        raise batch.blame(index, not_an_object(name))
    members[name] = _nested(batch, fields, rest, b"{}" if old == b"null" else old, new, index)
    return b"{%b}" % b", ".join([b"%b: %b" % (_encode(k), v) for k, v in members.items()])


def _extended(objects: list[bytes], names: Iterable[str], columns: Columns) -> bytes:
    """Each object on a line, with more members. NaN and infinity become null."""
    # Every line has the same pieces, so slices fill them in, and one call joins the whole batch.
    line = [piece for name in names for piece in (b", %b: " % _encode(name), b"")]
    pieces, step = [b"", *line, b"}\n"] * len(objects), len(line) + 2
    unclosed = map(bytes.removesuffix, map(bytes.strip, objects), repeat(b"}"))
    pieces[::step] = starts = list(map(bytes.rstrip, unclosed))
    if b"{" in starts:  # An empty object takes no comma.
        pieces[1::step] = [line[0][2:] if start == b"{" else line[0] for start in starts]
    for at, column in enumerate(columns, 1):
        pieces[2 * at :: step] = _ENCODER.encode_lines(column).splitlines()
    return b"".join(pieces)


def _without_dates(column: Sequence[Any]) -> Sequence[Any]:
    """They are spelled as in a CSV file."""
    if any(issubclass(kind, datetime.date | datetime.timedelta) for kind in set(map(type, column))):
        return [None if value is None else cell_text(value) for value in column]
    return column
