"""Cutting an uncompressed file of lines into byte ranges that can be read apart."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

from lexloom.datasets import streams
from lexloom.datasets.formats.names import DELIMITED
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import ByteRange, Findings, ReadOptions, Source

# A quote after an ordinary character closes a cell, or is the first of a pair inside one.
_QUOTE_IN_CELL = re.compile(rb'"(?<=[^",;\t|\r\n ]")')


def cut(source: Source, options: ReadOptions, size_at: Callable[[int], int]) -> list[Source]:
    """The file's head, then ranges of about `size_at(start)` bytes. Or else the whole file."""
    with streams.open_bytes(source) as file:
        if not (streams.is_plain_file(file) and streams.is_utf8(options.encoding)):
            return [source]
        probe = replace(source, range=(span := ByteRange()))
        batches = read_batches([probe], options, Findings(set_aside=lambda *_: None))
        first = next((batch for batch in batches if batch.texts), None)
        if not (first and first.lines) or first.source.is_array:
            return [source]
        chunk, quoted = streams.CHUNK_BYTES, first.source.format in DELIMITED
        cuts, at = [0], max(span.position // chunk, 1) * chunk
        while file.seek(at - 1) and (line := file.readline(chunk)) and file.peek(1):
            end, at = file.tell(), at + chunk
            if line.endswith(b"\n") and not (quoted and _seems_quoted(file)):
                cuts.append(end)
                at = (end + size_at(end)) // chunk * chunk + chunk
    spans = [ByteRange(cuts[1], *pair) for pair in pairwise([*cuts, sys.maxsize]) if cuts[1:]]
    return [replace(source, range=span) for span in spans] or [source]


def _seems_quoted(file: BinaryIO) -> bool:
    """Whether the position lies inside a cell. If this is wrong, the reader refuses the cut."""
    match = _QUOTE_IN_CELL.search(data := file.read(2**16))
    return bool(match and data.count(b'"', 0, match.start()) % 2 == 0)
