"""Reads the records of a binary word2vec file: a word, a space, then little-endian floats."""

from collections.abc import Iterable

import numpy as np

from lexloom.errors import LexloomError
from lexloom.vectors.formats.table import BLOCK_SIZE, VectorTable


def read_binary(blocks: Iterable[bytes], table: VectorTable) -> None:
    """Add every record to `table`."""
    width = 4 * table.dim
    rest = b""
    for block in blocks:
        data = rest + block
        words: list[bytes] = []
        values = bytearray()
        at, room = 0, table.room
        while len(words) < room and 0 <= (gap := data.find(b" ", at)) < len(data) - width:
            # The original tool ends each record with a line end. gensim does not.
            words.append(data[at:gap].lstrip(b"\n"))
            at = gap + 1 + width
            values += data[gap + 1 : at]
        rows = np.frombuffer(values, "<f4").reshape(-1, table.dim)
        table.add(words, rows.astype(np.float32, copy=False))
        if not table.room:
            return
        rest = data[at:]
        if len(rest) > BLOCK_SIZE:
            break
    if rest.strip(b"\n") or len(rest) > BLOCK_SIZE:
        raise LexloomError(f"{table.name} is cut short or damaged after {table.records:,} words.")
