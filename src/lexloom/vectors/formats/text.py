"""Reads the lines of word2vec text, GloVe and fastText `.vec` files: a word, then its numbers."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from lexloom.errors import LexloomError
from lexloom.vectors.formats.table import BLOCK_SIZE, VectorTable

# Below this many bytes, Python has finished before Numba would have been imported.
_COMPILED_FROM = 2**21
_CONTENT = re.compile(rb"\S")


def is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def parse_line(line: bytes, dim: int) -> tuple[bytes, list[float]]:
    """Split a line into its word and its numbers. A ValueError says what is wrong with it."""
    # From the right, because GloVe's 840B table has words with spaces, such as ". . .".
    # As bytes, because other tables have words that are only a no-break space.
    fields = line.rsplit(None, dim)
    if len(fields) == dim and line[:1].isspace():
        fields.insert(0, b"")
    word, *numbers = fields
    parts = word.rsplit(None, 1)
    if len(numbers) < dim or (len(parts) == 2 and is_number(parts[1])):
        raise ValueError(f"expected a word and {dim:,} numbers, found {len(line.split()):,} fields")
    try:
        return word, list(map(float, numbers))
    except ValueError:
        field = next(field for field in numbers if not is_number(field))
        raise ValueError(f"{field[:30].decode(errors='replace')!r} is not a number") from None


def read_text(blocks: Iterable[bytes], table: VectorTable, first_line: int) -> None:
    """Add every line to `table`. `first_line` is the number that errors give the first of them."""
    line_number = first_line
    compiled = False
    for text in _whole_lines(blocks, table.name):
        compiled = compiled or len(text) >= _COMPILED_FROM
        _read_lines(text, table, line_number, compiled)
        if not table.room:
            return
        line_number += text.count(b"\n")


def _whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, cut so that each piece ends in a line end."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = text.rfind(b"\n") + 1
        rest = text[end:]
        if len(rest) > BLOCK_SIZE:
            raise LexloomError(f"{name} is damaged: a line is longer than {BLOCK_SIZE:,} bytes.")
        yield text[:end]
    yield rest + b"\n"


def _read_lines(text: bytes, table: VectorTable, first_line: int, compiled: bool) -> None:
    if compiled:
        from lexloom.vectors.formats.scan import scan_lines

    # A number and the gap before it take two bytes at least.
    rows = np.empty((min(len(text) // (2 * table.dim), table.room), table.dim), np.float32)
    words: list[bytes] = []
    characters, scanned = np.frombuffer(text, np.uint8), np.empty(len(text), np.uint8)
    at = 0
    while True:
        if compiled:
            at, filled = scan_lines(characters, at, rows[len(words) :], scanned)
            words += scanned[:filled].tobytes().split()
        content = _CONTENT.search(text, at)
        if content is None or len(words) == table.room:
            break
        start = text.rfind(b"\n", 0, content.start()) + 1
        at = text.index(b"\n", start) + 1
        try:
            word, values = parse_line(text[start:at], table.dim)
        except ValueError as error:
            number = first_line + text.count(b"\n", 0, start)
            raise LexloomError(f"{table.name}, line {number}: {error}.") from None
        with np.errstate(over="ignore"):  # The table refuses infinity, and names the word.
            rows[len(words)] = values
        words.append(word)
    table.add(words, rows[: len(words)])
