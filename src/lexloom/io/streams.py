"""A source as decompressed bytes, and as batches of lines."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from xopen import xopen

from lexloom import limits
from lexloom.errors import LexloomError
from lexloom.io.records import Source

# A few thousand short records: the cost of a batch vanishes, and its rows stay in the cache.
CHUNK_BYTES = 2**18
BYTE_ORDER_MARK = "\ufeff"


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
            # threads=0 keeps xopen from starting helper programs.
            stream = xopen(raw, "rb", threads=0)
        if stream is not raw:
            stack.enter_context(stream)
        yield stream


@contextmanager
def open_seekable(source: Source) -> Iterator[BinaryIO]:
    """Open a format that keeps its index at the end. A pipe has to be held in memory."""
    with open_bytes(source) as stream:
        with reading(source):
            plain = isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable()
            file = stream if plain else io.BytesIO(stream.read())
        yield file


def too_long(source: Source, number: int | None, hint: str = "") -> LexloomError:
    limit = limits.MAX_RECORD_LENGTH
    return source.error(number, f"a record is longer than the limit of {limit:,} characters.{hint}")


class Lines:
    """Iterates over (number of the first line, lines). Lines keep their LF, CRLF or CR."""

    def __init__(self, source: Source, encoding: str | None, chunk_bytes: int = 0) -> None:
        self._chunk_bytes = chunk_bytes or CHUNK_BYTES
        self.source = source
        self.encoding = encoding or "utf-8"
        self.byte_order_mark = False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        number, started = 1, False
        pending: list[str] = []  # The pieces of a line that has not ended yet.
        for chunk in self._chunks():
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                raise self._undecodable(error, number, "".join(pending)) from error
            if text and not started:
                started = True
                self.byte_order_mark = text.startswith(BYTE_ORDER_MARK)
                text = text.removeprefix(BYTE_ORDER_MARK)
                # UTF-16 without a mark can be valid UTF-8, with a NUL beside each letter.
                if text.count("\0") > max(3, len(text) // 3):
                    raise self._undecodable(None, 1, "")
            pending.append(text)
            if chunk and "\n" not in text and "\r" not in text:
                if sum(map(len, pending)) > limits.MAX_RECORD_LENGTH:
                    raise too_long(self.source, number)
                continue
            text = "".join(pending)
            lines = split_lines(text)
            if len(text) > limits.MAX_RECORD_LENGTH:
                for at, line in enumerate(lines, number):
                    if len(line.rstrip("\r\n")) > limits.MAX_RECORD_LENGTH:
                        raise too_long(self.source, at)
            # A final CR may be half of a CRLF.
            pending = [lines.pop()] if chunk and not lines[-1].endswith("\n") else []
            if lines:
                count = len(lines)
                yield number, lines
                number += count

    def _chunks(self) -> Iterator[bytes]:
        """Yield the bytes, then one empty chunk."""
        with open_bytes(self.source) as stream:
            # From a pipe take what has come, so that each typed line gets its answer.
            read = stream.read if self.source.path and self.source.path.is_file() else stream.read1
            chunk = b"."
            while chunk:
                with reading(self.source):
                    chunk = read(self._chunk_bytes)
                yield chunk

    def _undecodable(self, error: UnicodeError | None, number: int, before: str) -> LexloomError:
        if isinstance(error, UnicodeDecodeError):
            before += error.object[: error.start].decode(self.encoding, "replace")
        return self.source.error(
            number + len(split_lines(before + ".")) - 1,
            f"this is not {self.encoding.upper()} text. Name the file's encoding with --encoding: "
            "Excel and Windows often write cp1252 or utf-16. If it is not a text file, "
            "see --input-format.",
        )


def split_lines(text: str) -> list[str]:
    # str.splitlines would also split at form feeds, U+2028 and others that occur inside texts.
    return io.StringIO(text, newline="").readlines()
