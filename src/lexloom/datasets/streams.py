"""A source as decompressed bytes, and as batches of lines."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

from lexloom import limits
from lexloom.datasets.compression import decompressed, stream_of
from lexloom.datasets.records import ReadOptions, Source
from lexloom.datasets.spans import Spans
from lexloom.errors import LexloomError

# Thousands of short records: the cost of a batch vanishes, and threads seldom wait for each other.
CHUNK_BYTES = 2**20
_HEAD_BYTES = 2**16
BYTE_ORDER_MARK = "\ufeff"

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
        if _is_plain_file(stream):
            stream.seek(-len(head), io.SEEK_CUR)
            return head, stream
    return head, stream_of(chain([head], iter(partial(stream.read1, CHUNK_BYTES), b"")))


def seekable(stream: Any) -> BinaryIO:
    """For a format that keeps its index at the end. A pipe has to be held in memory."""
    return stream if _is_plain_file(stream) else io.BytesIO(stream.read())


def _is_plain_file(stream: Any) -> bool:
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
    """

    def __init__(
        self, stream: BinaryIO, source: Source, options: ReadOptions, lenient: bool = False
    ) -> None:
        self._lenient = lenient
        self._stream = stream
        self.source = source
        self.encoding = options.encoding or "utf-8"
        self.byte_order_mark = False
        self._number = 1
        self._has_ended = False

    def __iter__(self) -> Iterator[tuple[range, Spans]]:
        for block in self._blocks():
            if self._number == 1:
                # UTF-16 without a mark can be valid UTF-8, with a NUL beside each letter.
                if block.count(0) > max(3, len(block) // 3):
                    raise self._undecodable(1)
                self.byte_order_mark = block.startswith(codecs.BOM_UTF8)
                block = block.removeprefix(codecs.BOM_UTF8)
            lines = Spans.lines_of(block)
            if len(block) > limits.MAX_RECORD_LENGTH:
                for number, line in enumerate(lines, self._number):
                    if len(line.rstrip(b"\r\n").decode(errors="ignore")) > limits.MAX_RECORD_LENGTH:
                        raise too_long(self.source, number)
            if not (self._lenient or is_text(block)):
                raise self._undecodable(self._number + list(map(is_text, lines)).index(False))
            self._number += len(lines)
            if lines:
                yield range(self._number - len(lines), self._number), lines

    def _blocks(self) -> Iterator[bytes]:
        """Yield whole lines."""
        pending: list[bytes] = []  # The pieces of a line that has not ended yet.
        characters = 0
        for chunk in self._utf8_chunks():
            # A final CR may be half of a CRLF.
            end = chunk.rfind(b"\n") + 1
            end = max(end, chunk.rfind(b"\r", end, -1) + 1)
            if self._has_ended:  # A last line without an end stays with the lines above it.
                end = len(chunk)
            if end or (pending and pending[-1].endswith(b"\r")):
                yield b"".join([*pending, memoryview(chunk)[:end]])
                pending, characters = [], 0
            elif characters > limits.MAX_RECORD_LENGTH:
                raise too_long(self.source, self._number)
            else:
                characters += len(chunk.decode(errors="ignore"))
            if end < len(chunk):
                pending.append(chunk[end:])
        yield b"".join(pending)

    def _utf8_chunks(self) -> Iterator[bytes]:
        if codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig"):
            yield from self._chunks()
            return
        try:
            for text in codecs.iterdecode(self._chunks(), self.encoding, "lexloom.mark"):
                yield text.encode(errors="surrogatepass")
        except UnicodeError as error:
            raise self._undecodable(self._number) from error

    def _chunks(self) -> Iterator[bytes]:
        read = _read_method(self._stream, self.source)
        with reading(self.source):
            while chunk := read(CHUNK_BYTES):
                self._has_ended = read == self._stream.read and len(chunk) < CHUNK_BYTES
                yield chunk

    def _undecodable(self, number: int) -> LexloomError:
        return self.source.error(number, not_text(self.encoding))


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
