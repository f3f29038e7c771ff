"""Opens a vector file, tells its format from its first bytes, and reads it."""

import codecs
import itertools
import re
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexloom import limits
from lexloom.datasets.records import Source
from lexloom.datasets.streams import open_bytes, reading
from lexloom.errors import LexloomError

# The widest table is a classifier's, with a column for each label.
_MAX_DIM = limits.MAX_LABELS
# Bytes read at a time, and the longest line: room for the widest table, at 40 bytes a number.
BLOCK_SIZE = 40 * _MAX_DIM
# The largest published tables have about 3 million words, of 10 bytes or so.
_MAX_WORDS, _MAX_WORD_BYTES = 2**24, 2**28
# word2vec and fastText begin with the number of words and their width. GloVe has no header.
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")
# Control characters, and bytes that are not UTF-8.
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\udc80-\udcff]")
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

# Each word, and the bytes of its float32 vector.
_Records = Iterator[tuple[bytes, bytes]]


def read_vectors(name: str, limit: int | None) -> tuple[list[str], NDArray[np.float32]]:
    """The words and the matrix of a file, or of its first `limit` rows."""
    with closing(_blocks(name)) as blocks:
        start = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if b"\n" not in start:  # Excel and old Macs end a line with a carriage return alone.
            start = start.replace(b"\r", b"\n")
            blocks = (block.replace(b"\r", b"\n") for block in blocks)
        if header := _HEADER.match(start):
            dim, start, header_lines = int(header[2]), start[header.end() :], header[0].count(b"\n")
        else:
            dim, header_lines = _width_of_first_line(start, name), 0
        if not 1 <= dim <= _MAX_DIM:
            raise LexloomError(f"{name} is damaged: its vectors claim to be {dim:,} wide.")
        body = itertools.chain([start], blocks)
        if header and _is_binary(start, dim, name):
            records = _binary_records(body, dim, name)
        else:
            records = _text_records(body, dim, name, header_lines)
        words, values, count = _collect(itertools.islice(records, limit), dim, name)
    if header and count not in (limit, int(header[1])):
        raise LexloomError(
            f"{name} is cut short or damaged: its first line promises {int(header[1]):,} words, "
            f"but it holds {count:,}."
        )
    if not words:
        raise LexloomError(f"{name} holds no vectors.")
    return words, np.frombuffer(values, "<f4").reshape(-1, dim)


def _collect(records: _Records, dim: int, name: str) -> tuple[list[str], bytearray, int]:
    """The distinct words, their vectors and the number of records. No header is trusted."""
    words: dict[str, None] = {}
    values = bytearray()  # It grows in place, where joining arrays would need twice the memory.
    most = min(_MAX_WORDS, limits.MAX_PARAMETERS // dim)
    count, word_bytes, repeated, is_utf8 = 0, 0, None, True
    for count, (spelling, vector) in enumerate(records, 1):
        if count > most or (word_bytes := word_bytes + len(spelling)) > _MAX_WORD_BYTES:
            raise LexloomError(
                f"{name} is too large to load whole: stopped after {count:,} words. "
                "WordVectors.load(path, limit=N) reads only the commonest."
            )
        try:
            word = spelling.decode()
        except UnicodeDecodeError:
            # word2vec cuts long words in mid-character. Escapes keep such words distinct.
            word, is_utf8 = spelling.decode(errors="backslashreplace"), False
        if word in words:
            repeated = word
        else:
            words[word] = None
            values += vector
    if repeated is not None:
        warnings.warn(
            f"{name} repeats words, such as {repeated!r}. Each keeps its first vector; "
            f"rows left out: {count - len(words):,}.",
            stacklevel=2,
        )
    if not is_utf8:
        warnings.warn(
            f"{name} has words that are not UTF-8. Their stray bytes read as \\xNN.", stacklevel=2
        )
    return list(words), values, count


def _blocks(name: str) -> Generator[bytes, None, None]:
    source = Source(Path(name), "vectors")
    with open_bytes(source) as stream, reading(source):
        while block := stream.read(BLOCK_SIZE):
            yield block


def _width_of_first_line(start: bytes, name: str) -> int:
    if not start.strip():
        raise LexloomError(f"{name} is empty: it holds no vectors.")
    fields = start.lstrip().partition(b"\n")[0].rsplit(None, _MAX_DIM + 1)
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
    try:
        _parse_lines(start.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES], dim)
    except ValueError:
        # Damaged text is still text, and deserves an error with a line number. A handful of
        # floats can be printable by chance, and then only the file's name tells.
        sample = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(start[:4096])
        return bool(_NOT_TEXT.search(sample)) or ".bin" in Path(name).suffixes
    return False


def _binary_records(blocks: Iterable[bytes], dim: int, name: str) -> _Records:
    """A record is a word, a space, then little-endian floats."""
    width, rest, count = 4 * dim, b"", 0
    for block in blocks:
        data, at = rest + block, 0
        while 0 <= (gap := data.find(b" ", at)) < len(data) - width:
            # The original tool ends each record with a line end. gensim does not.
            yield data[at:gap].lstrip(b"\n"), data[gap + 1 : gap + 1 + width]
            at, count = gap + 1 + width, count + 1
        if len(rest := data[at:]) > BLOCK_SIZE:
            break
    if rest.strip(b"\n") or len(rest) > BLOCK_SIZE:
        raise LexloomError(f"{name} is cut short or damaged after {count:,} words.")


def _text_records(blocks: Iterable[bytes], dim: int, name: str, header_lines: int) -> _Records:
    """A line is a word, then its numbers."""
    first = header_lines + 1
    for lines in _whole_lines(blocks, name, has_header=header_lines > 0):
        try:
            yield from _parse_lines(lines, dim)
        except ValueError:
            for number, line in enumerate(lines, first):
                try:
                    yield from _parse_lines([line], dim)
                except ValueError:
                    raise LexloomError(f"{name}, line {number}: {_problem(line, dim)}.") from None
        first += len(lines)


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


def _parse_lines(lines: list[bytes], dim: int) -> _Records:
    """Raises ValueError unless each line is blank, or a word and `dim` numbers."""
    if not (lines := list(filter(bytes.strip, lines))):
        return iter(())
    words = [_word_of(line, dim) for line in lines]
    numbers = [line[len(word) :] for word, line in zip(words, lines, strict=True)]
    rows = np.loadtxt(numbers, "<f4", comments=None).reshape(len(lines), dim)
    return zip(words, map(np.ndarray.tobytes, rows), strict=True)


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


def _problem(line: bytes, dim: int) -> str:
    fields = line.split()
    if odd := next(itertools.filterfalse(_is_number, fields[1:][-dim:]), None):
        return f"{_shown(odd)} is not a number"
    return f"expected a word and {dim:,} numbers, found {len(fields):,} fields"


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
