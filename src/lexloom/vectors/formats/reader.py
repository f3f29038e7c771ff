"""Opens a vector file, tells its format from its first bytes, and reads it."""

import codecs
import itertools
import os
import re
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexloom.datasets.records import Source
from lexloom.datasets.streams import open_bytes, reading
from lexloom.errors import LexloomError
from lexloom.vectors.formats.binary import read_binary
from lexloom.vectors.formats.table import BLOCK_SIZE, MAX_DIM, VectorTable
from lexloom.vectors.formats.text import is_number, parse_line, read_text

# word2vec and fastText begin with the number of words and their width. GloVe has no header.
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# What people take for a vector file, by how it begins.
_LOOKALIKES = {
    rb"(?i)\s*<(!doctype|html|head|body|\?xml|!--)": "a web page, perhaps from a failed download",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to fetch the file",
    rb"PK\x03\x04": "a zip archive. Unpack it first",
    rb"\xba\x16\x4f\x2f": "a fastText model. Use the .vec file that comes with it",
    rb"\x80[\x02-\x05]": "a pickle. If gensim wrote it, convert it with save_word2vec_format",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as UTF-8",
}
# Lines that must all parse before a file counts as text on that evidence alone.
_SAMPLE_LINES = 4


def read_vectors(
    path: str | os.PathLike[str], limit: int | None = None
) -> tuple[list[str], NDArray[np.float32]]:
    """The words and the matrix of a file, or of its first `limit` rows."""
    name = os.fspath(path)
    with closing(_blocks(name)) as blocks:
        start = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        header = _HEADER.match(start)
        if header is None:
            table = VectorTable(name, _width_of_first_line(start, name), limit)
            read_text(itertools.chain([start], blocks), table, first_line=1)
            return table.finish()
        count, dim = map(int, header.groups())
        table = VectorTable(name, dim, limit)
        start = start[header.end() :]
        if _is_binary(start, dim, name):
            read_binary(itertools.chain([start], blocks), table)
        else:
            read_text(itertools.chain([start], blocks), table, 1 + header[0].count(b"\n"))
    if table.room and table.records != count:
        raise LexloomError(
            f"{name} is cut short or damaged: its first line promises {count:,} words, "
            f"but it holds {table.records:,}."
        )
    return table.finish()


def _blocks(name: str) -> Generator[bytes, None, None]:
    source = Source(Path(name), "vectors")
    with open_bytes(source) as stream, reading(source):
        while block := stream.read(BLOCK_SIZE):
            yield block


def _width_of_first_line(start: bytes, name: str) -> int:
    if not start.strip():
        raise LexloomError(f"{name} is empty: it holds no vectors.")
    fields = start.lstrip().partition(b"\n")[0].rsplit(None, MAX_DIM + 1)
    dim = sum(1 for _ in itertools.takewhile(is_number, reversed(fields[1:])))
    if dim and len(fields) == dim + 1:
        return dim
    for pattern, kind in _LOOKALIKES.items():
        if re.match(pattern, start):
            raise LexloomError(f"{name} is not a vector file: it is {kind}.")
    # A first word may hold spaces, but prose that ends in a number is not a vector.
    if 2 * dim >= len(fields):
        return dim
    raise LexloomError(
        f"{name} is not a vector file: it begins neither with a word2vec header "
        "nor with a word and its numbers."
    )


def _is_binary(start: bytes, dim: int, name: str) -> bool:
    lines = start.split(b"\n", _SAMPLE_LINES)
    lines = [line for line in lines[:_SAMPLE_LINES] if line.strip()]
    try:
        for line in lines:
            parse_line(line, dim)
    except ValueError:
        # Damaged text is still text, and deserves an error with a line number. A handful of
        # floats can be printable by chance, and then only the file's name tells.
        sample = start[:4096]
        printable = not _CONTROL.search(sample) and _is_utf8(sample)
        return not printable or ".bin" in Path(name).suffixes
    return False


def _is_utf8(sample: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)  # It may end in mid-character.
    except UnicodeDecodeError:
        return False
    return True
