"""A source as decompressed bytes, and as batches of lines."""

import codecs
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

from lexloom import limits
from lexloom.datasets.compression import decompressed, stream_of
from lexloom.datasets.records import ByteRange, ReadOptions, Source
from lexloom.errors import LexloomError
from lexloom.text.paragraphs import LONG_TEXT

# Thousands of short records: the cost of a batch vanishes.
CHUNK_BYTES = 2**20
_HEAD_BYTES = 2**16
LINES_ADVICE = "For one text on each line, give --input-format text."

NumberedLines = tuple[Sequence[int], list[bytes]]

# What another encoding cannot decode becomes invalid UTF-8, and is found with its line number.
codecs.register_error("lexloom.mark", lambda error: ("\udcff", cast(Any, error).end))


@contextmanager
def reading(source: Source, kind: str = "") -> Iterator[None]:
    """Blame the file for whatever a library raises while it reads.

    Decompressors, pyarrow and openpyxl raise dozens of unrelated types on a damaged file.
    """
    try:
        yield
    except LexloomError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise LexloomError(f"Cannot read {source.name}: {error.strerror}.") from error
        wrong = f", or is not {kind} (see --input-format)" if kind else ""
        detail = str(error).partition("\n")[0][:200] or type(error).__name__
        raise source.error(None, f"the file is damaged or cut short{wrong}: {detail}") from error


@contextmanager
def open_bytes(source: Source) -> Iterator[Any]:
    with ExitStack() as stack:
        with reading(source):
            raw = stack.enter_context(source.path.open("rb")) if source.path else sys.stdin.buffer
            stream = decompressed(raw)
        if stream is not raw:
            stack.enter_context(stream)
        yield stream


def peek(stream: Any, source: Source, lines: int) -> tuple[bytes, Any]:
    """The first bytes, and a stream that starts with them. A pipe is awaited for so many lines."""
    with reading(source):
        head = more = _read_method(stream, source)(_HEAD_BYTES)
        while more and len(head) < _HEAD_BYTES and max(map(head.count, b"\r\n")) < lines:
            head += (more := stream.read1(_HEAD_BYTES - len(head)))
        if is_plain_file(stream):
            stream.seek(-len(head), io.SEEK_CUR)
            return head, stream
    return head, stream_of(chain([head], _chunks(stream)))


def _chunks(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read1, CHUNK_BYTES), b"")


def seekable(stream: Any) -> BinaryIO:
    """For a format that keeps its index at the end. A pipe has to be held in memory."""
    return stream if is_plain_file(stream) else io.BytesIO(stream.read())


def is_plain_file(stream: Any) -> bool:
    return isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable()


def _read_method(stream: Any, source: Source) -> Any:
    """From a pipe take what has come, so that each typed line gets its answer."""
    return stream.read if source.path and source.path.is_file() else stream.read1


def too_long(source: Source, number: int | None, hint: str = "") -> LexloomError:
    limit = limits.MAX_RECORD_LENGTH
    return source.error(number, f"a record is longer than the limit of {limit:,} characters.{hint}")


class Lines:
    """A file's lines in UTF-8, a batch at a time with their numbers. They keep their line ends.

    If `lenient`, bytes that are not text are no error, so that their records can be set aside.
    `cut` is given each line and whether more of it is to come, and returns its pieces.
    """

    def __init__(
        self, stream: Any, source: Source, options: ReadOptions, lenient: bool = False
    ) -> None:
        self._stream, self.source, self._lenient = stream, source, lenient
        self.encoding, self.byte_order_mark = options.encoding, False
        self.cut: Callable[[bytes, bool], list[bytes]] | None = None
        if self.encoding and not is_utf8(self.encoding):
            # UTF-8's mark overrules it, so that a sheet can be read beside the pool it came from.
            head, stream = peek(stream, source, lines=0)
            self.encoding = "utf-8" if head.startswith(codecs.BOM_UTF8) else self.encoding
            texts = codecs.iterdecode(_chunks(stream), self.encoding, "lexloom.mark")
            self._stream = stream_of(text.encode(errors="surrogatepass") for text in texts)

    def __iter__(self) -> Iterator[NumberedLines]:
        stream, source, first, rest = self._stream, self.source, 1, b""
        read, span = _read_method(stream, source), source.range or ByteRange()
        with reading(source, self.encoding or ""):
            while block := rest + read(_next_size(stream, span)):
                # Read on to the end of the line. Doubling keeps the work linear in its length.
                size = max(len(block), CHUNK_BYTES)
                block += (tail := b"" if block.endswith(b"\n") else stream.readline(size))
                span.position += len(block) - len(rest)
                unfinished = len(tail) == size and not tail.endswith(b"\n")
                if first == 1 and block.startswith(codecs.BOM_UTF8):
                    block, self.byte_order_mark = block.removeprefix(codecs.BOM_UTF8), True
                # UTF-16 without a mark can be valid UTF-8, with a NUL beside each letter.
                if first == 1 and block.count(0) > max(3, len(block) // 3):
                    raise source.error(1, not_text(self.encoding))
                # Only LF, CRLF and CR end a line. Where there is no CR, readlines is the faster.
                lines = block.splitlines(True) if b"\r" in block else io.BytesIO(block).readlines()
                numbers: Sequence[int] = range(first, first + len(lines))
                first += len(lines) - unfinished
                span.lines = first - 1
                if self.cut and max(map(len, lines), default=0) > LONG_TEXT:
                    cuts = [self.cut(line, unfinished and line is lines[-1]) for line in lines]
                    numbers = [n for n, pieces in zip(numbers, cuts, strict=True) for _ in pieces]
                    lines = list(chain.from_iterable(cuts))
                if len(block) > limits.MAX_RECORD_LENGTH or not is_text(block):
                    self._check(numbers, lines, unfinished)
                rest = lines.pop() if unfinished else b""
                if lines:
                    yield numbers[: len(lines)], lines

    def _check(self, numbers: Sequence[int], lines: list[bytes], unfinished: bool) -> None:
        for number, line in zip(numbers, lines, strict=True):
            if len(line.rstrip(b"\r\n").decode(errors="ignore")) > limits.MAX_RECORD_LENGTH:
                raise too_long(self.source, number)
            if not (self._lenient or is_text(line) or (unfinished and line is lines[-1])):
                raise self.source.error(number, not_text(self.encoding))


def _next_size(stream: Any, span: ByteRange) -> int:
    """Blocks end at multiples of the chunk size, so a range gets the batches of the whole file."""
    if span.position == span.head < span.start:
        span.position = stream.seek(span.start)
    end = span.head if span.position < span.head else span.stop
    return min(CHUNK_BYTES - span.position % CHUNK_BYTES, end - span.position)


def joined(blocks: Iterable[NumberedLines], source: Source, hint: str) -> bytes:
    """All the lines, where they make up one record."""
    pieces, size = [], 0
    for _, lines in blocks:
        pieces.append(b"".join(lines))
        size += len(decoded(pieces[-1]))
        if size > limits.MAX_RECORD_LENGTH:
            raise too_long(source, None, hint)
    return b"".join(pieces)


def is_utf8(encoding: str | None) -> bool:
    return codecs.lookup(encoding or "utf-8").name in ("utf-8", "utf-8-sig")


def is_text(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def decoded(line: bytes) -> str:
    """Bytes that are not text become surrogates."""
    return line.decode("utf-8", "surrogateescape")


def not_text(encoding: str | None) -> str:
    return (
        f"this is not {(encoding or 'utf-8').upper()} text. Name the file's encoding with "
        "--encoding: Excel and Windows often write cp1252 or utf-16. If it is not a text file, "
        "see --input-format."
    )
