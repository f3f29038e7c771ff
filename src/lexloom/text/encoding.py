"""Texts as NFC-normalised UTF-8, end to end. Kernels trust these bytes to be well formed."""

import io
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from unicodedata import normalize

import numpy as np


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
    buffer = io.BytesIO()  # Quicker than `join`, since each item is freed before the next is made.
    sizes = np.fromiter(chain([0], map(buffer.write, encoded)), np.int64)
    return np.frombuffer(buffer.getbuffer(), np.uint8), sizes.cumsum()
