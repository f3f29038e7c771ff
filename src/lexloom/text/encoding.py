"""Texts as composed UTF-8, end to end."""

import functools
import unicodedata
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import as_int64, kernel
from lexloom.runtime.vector import copy

_FIRST_COMBINING = 0xCC  # Text whose UTF-8 has no byte this large is composed already.
_composed = functools.partial(unicodedata.normalize, "NFC")
# In MessagePack a first byte says how many more hold the size: of a list, a string, or bytes.
# With none, the size is in that byte's last five bits.
_SIZE_BYTES = np.zeros(256, np.int64)
_SIZE_BYTES[[0xDC, 0xDD, 0xD9, 0xDA, 0xDB, 0xC4, 0xC5, 0xC6]] = 2, 4, 1, 2, 4, 1, 2, 4


def encode(text: str) -> bytes:
    """Half a surrogate pair passes through, and the tokenizer ignores it."""
    return _composed(text).encode("utf-8", "surrogatepass")


def encode_all(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all texts, and the offsets of each text in them."""
    try:
        data, bounds = _joined(texts)
        if data.max(initial=0) < _FIRST_COMBINING:
            return data, bounds
        composed = list(map(_composed, texts))
        return (data, bounds) if composed == texts else _joined(composed)
    except (UnicodeEncodeError, TypeError):  # Half a surrogate pair, or a subclass of str.
        return _joined(list(map(encode, texts)))


def _joined(texts: Sequence[str] | list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Through MessagePack, since a bytes object for each short text costs more than reading it."""
    packed = np.frombuffer(msgspec.msgpack.encode(texts), np.uint8)
    data, bounds = np.empty(len(packed), np.uint8), np.zeros(len(texts) + 1, np.int64)
    _unpack(packed, data, bounds)
    return data[: bounds[-1]], bounds


@kernel
def _unpack(packed: np.ndarray, data: np.ndarray, bounds: np.ndarray) -> None:
    at = 1 + _SIZE_BYTES[packed[0]]
    for text in range(len(bounds) - 1):
        start = at + 1 + _SIZE_BYTES[packed[uint64(at)]]
        size = as_int64(packed[uint64(at)] & 0x1F) if start == at + 1 else 0
        for byte in packed[at + 1 : start]:
            size = size << 8 | as_int64(byte)
        at, bounds[text + 1] = start + size, bounds[text] + size
        copy(packed[start:at], data[bounds[text] : bounds[text + 1]])
