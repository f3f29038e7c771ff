"""Texts as NFC-normalised UTF-8, end to end. Kernels trust these bytes to be well formed."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from unicodedata import normalize

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import inline


def encode(text: str) -> bytes:
    """A lone surrogate passes through, and the tokenizer ignores it."""
    return str.encode(normalize("NFC", text), "utf-8", "surrogatepass")


def encode_all(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all texts, and each text's offset. Anything but a str is a TypeError."""
    try:  # As `encode`, but with no Python call for each text.
        return _joined(map(str.encode, map(normalize, repeat("NFC"), texts)))  # type: ignore
    except UnicodeEncodeError:
        return _joined(map(encode, texts))


def _joined(encoded: Iterable[bytes]) -> tuple[np.ndarray, np.ndarray]:
    parts = list(encoded)
    sizes = np.fromiter(chain([0], map(len, parts)), np.int64, len(parts) + 1)
    return np.frombuffer(bytearray().join(parts), np.uint8), sizes.cumsum()


@inline
def decode(data: np.ndarray, position: int) -> tuple[int, int]:
    """The code point at `position` of valid UTF-8, and the position after it."""
    code = np.int64(data[uint64(position)])
    if code < 0x80:
        return int(code), position + 1
    size = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> size
    for follower in range(position + 1, position + size):
        code = code << 6 | data[uint64(follower)] & 0x3F
    return int(code), int(position + size)


@inline
def is_utf8(data: np.ndarray) -> bool:
    """Whether `encode` could have written these bytes, NFC aside."""
    position, bits = 0, np.uint8(0)
    for at in range(len(data)):  # This vectorises, and settles it for ASCII.
        bits = np.uint8(bits | data[uint64(at)])
    while bits >= 0x80 and position < len(data):
        first = data[uint64(position)]
        size = 1 + (first >= 0x80) + (first >= 0xE0) + (first >= 0xF0)
        if 0x80 <= first < 0xC2 or first > 0xF4 or position + size > len(data):
            return False
        for follower in range(position + 1, position + size):
            if data[uint64(follower)] >> 6 != 2:
                return False
        code, position = decode(data, position)
        if size != 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000) or code > 0x10FFFF:
            return False
    return True
