"""Opens a vector file, tells its format from its first bytes, and reads it."""

import codecs
import itertools
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexloom.datasets.records import Source
from lexloom.datasets.streams import open_bytes, reading
from lexloom.errors import LexloomError
from lexloom.vectors.table import BLOCK_SIZE, MAX_DIM, VectorTable

# word2vec and fastText begin with the number of words and their width. GloVe has no header.
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# What people take for a vector file, by how it begins.
_LOOKALIKES = {
    rb"(?i)\s*<(!doctype|html|head|body|\?xml|!--)": "a web page, perhaps from a failed download",
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to fetch the file",
    rb"PK\x03\x04": "a zip archive. Unpack it first",
    rb"\xba\x16\x4f\x2f": "a fastText model, compressed or in a pipe. Unpack it into a file first",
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
        if b"\n" not in start:  # Excel and old Macs end a line with a carriage return alone.
            start = start.replace(b"\r", b"\n")
            blocks = (block.replace(b"\r", b"\n") for block in blocks)
        header = _HEADER.match(start)
        if header is None:
            table = VectorTable(name, _width_of_first_line(start, name), limit)
            _read_text(itertools.chain([start], blocks), table, header_lines=0)
            return table.finish()
        count, dim = map(int, header.groups())
        table = VectorTable(name, dim, limit)
        start = start[header.end() :]
        body = itertools.chain([start], blocks)
        if _is_binary(start, dim, name):
            _read_binary(body, table)
        else:
            _read_text(body, table, header_lines=header[0].count(b"\n"))
    if table.remaining and table.records != count:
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
    dim = sum(1 for _ in itertools.takewhile(_is_number, reversed(fields[1:])))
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
    lines = [line for line in start.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    try:
        _parse_lines(lines, dim)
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


def _read_binary(blocks: Iterable[bytes], table: VectorTable) -> None:
    """A record is a word, a space, then little-endian floats."""
    width = 4 * table.dim
    rest = b""
    for block in blocks:
        data = rest + block
        words: list[bytes] = []
        values = bytearray()
        at, room = 0, table.remaining
        while len(words) < room and 0 <= (gap := data.find(b" ", at)) < len(data) - width:
            # The original tool ends each record with a line end. gensim does not.
            words.append(data[at:gap].lstrip(b"\n"))
            at = gap + 1 + width
            values += data[gap + 1 : at]
        rows = np.frombuffer(values, "<f4").reshape(-1, table.dim)
        table.add(words, rows.astype(np.float32, copy=False))
        if not table.remaining:
            return
        rest = data[at:]
        if len(rest) > BLOCK_SIZE:
            break
    if rest.strip(b"\n") or len(rest) > BLOCK_SIZE:
        raise LexloomError(f"{table.name} is cut short or damaged after {table.records:,} words.")


def _read_text(blocks: Iterable[bytes], table: VectorTable, header_lines: int) -> None:
    """A line is a word, then its numbers."""
    first_line = header_lines + 1
    for lines in _whole_lines(blocks, table.name, has_header=header_lines > 0):
        try:
            table.add(*_parse_lines(list(filter(bytes.strip, lines))[: table.remaining], table.dim))
        except ValueError:
            for number, line in enumerate(lines, first_line):
                if problem := _problem_in(line, table.dim):
                    raise LexloomError(f"{table.name}, line {number}: {problem}.") from None
            raise
        if not table.remaining:
            return
        first_line += len(lines)


def _whole_lines(blocks: Iterable[bytes], name: str, has_header: bool) -> Iterator[list[bytes]]:
    rest = b""
    for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        if len(rest) > BLOCK_SIZE:
            raise LexloomError(f"{name} is damaged: a line is longer than {BLOCK_SIZE:,} bytes.")
        yield lines
    if rest[-1:].strip() and (has_header or _ends_short(rest)):
        raise LexloomError(
            f"{name} seems cut short: its last line stops at {_shown(rest.split()[-1])}, with no "
            "line end. If that line is whole, add one."
        )
    yield [rest]


def _ends_short(line: bytes) -> bool:
    """Whether the last number has the fewest decimals, or nothing to compare it with.

    Tools that write a header end every line. Scripts that write none may leave the last one open.
    """
    decimals = [len(number.partition(b".")[2]) for number in line.split()[1:]]
    return len(decimals) < 2 or decimals[-1] < min(decimals[:-1])


def _shown(field: bytes) -> str:
    return repr(field[:30].decode(errors="replace"))


def _parse_lines(lines: list[bytes], dim: int) -> tuple[list[bytes], NDArray[np.float32]]:
    """Raises ValueError unless each line is a word and `dim` numbers."""
    if not lines:
        return [], np.empty((0, dim), np.float32)
    words = [_word_of(line, dim) for line in lines]
    numbers = [line[len(word) :] for word, line in zip(words, lines, strict=True)]
    return words, np.loadtxt(numbers, np.float32, comments=None).reshape(len(lines), dim)


def _word_of(line: bytes, dim: int) -> bytes:
    # From the right, because GloVe's 840B table has words with spaces, such as ". . .".
    # As bytes, because other tables have words that are only a no-break space.
    fields = line.rsplit(None, dim)
    if len(fields) == dim and line[:1].isspace():
        return b""
    parts = fields[0].rsplit(None, 1)
    if len(fields) <= dim or (len(parts) == 2 and _is_number(parts[1])):
        raise ValueError
    return fields[0]


def _problem_in(line: bytes, dim: int) -> str | None:
    fields = line.split()
    try:
        _parse_lines([line] if fields else [], dim)
    except ValueError:
        odd = next(itertools.filterfalse(_is_number, fields[1:][-dim:]), None)
        if odd:
            return f"{_shown(odd)} is not a number"
        return f"expected a word and {dim:,} numbers, found {len(fields):,} fields"
    return None


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
