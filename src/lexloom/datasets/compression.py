"""Reading and writing gzip, bzip2, xz and zstd."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from xopen import xopen

_READ_BYTES = 2**16


def decompressed(file: BinaryIO) -> Any:
    """The same file if it is not compressed."""
    stream = xopen(file, "rb", threads=0)  # threads=0 keeps it from starting helper programs.
    # Python's own readers of these two stop without a word at a later stream that they cannot read.
    if isinstance(stream, lzma.LZMAFile):
        return stream_of(_all_streams(file, lzma.LZMADecompressor))
    if isinstance(stream, bz2.BZ2File):
        return stream_of(_all_streams(file, bz2.BZ2Decompressor))
    return stream


def compressing(file: BinaryIO, compression: str) -> Any:
    if compression != "zst":
        return xopen(file, "wb", threads=0, format=compression)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # The other three always have a checksum.
    return zstd.open(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1})


def stream_of(chunks: Iterator[bytes]) -> BinaryIO:
    return io.BufferedReader(_Chunks(chunks))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _all_streams(file: Any, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    data = b""
    while data := data or file.read1(_READ_BYTES):
        if not (data := data.lstrip(b"\0")):  # Padding between streams.
            continue
        decompressor = new_decompressor()
        yield decompressor.decompress(data, _READ_BYTES)
        while not decompressor.eof:
            data = b""
            if decompressor.needs_input and not (data := file.read1(_READ_BYTES)):
                raise EOFError("it ends inside a compressed stream")
            yield decompressor.decompress(data, _READ_BYTES)
        data = decompressor.unused_data
