"""Arrays that grow with a corpus spill to temporary files, which are mapped into memory.

The system then keeps as much of them in memory as it has room for. A file has no name, so it goes
with its array or its process, however that ends. Nothing is written through a map, where a full
disk would kill the process.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from lexloom.errors import LexloomError

# The bytes that stay in memory: of an array with an item for each text, of which a fit has a dozen,
# and of one with an item for each token.
_TEXT_BYTES, _TOKEN_BYTES = 2**22, 2**26
BLOCK_ITEMS = 2**19  # That are worked on at a time, which bounds NumPy's intermediate arrays.


def blocks(values: np.ndarray, size: int | None = None) -> Iterator[np.ndarray]:
    """At least one, even of an empty array."""
    size = size or BLOCK_ITEMS
    return (values[start : start + size] for start in range(0, len(values) or 1, size))


@dataclass(frozen=True)
class Spill:
    """Where arrays go once they are large: to `TMPDIR` if it is set, or else to `folder`."""

    folder: Path | None = None
    enabled: bool = True

    def join(self, parts: Iterable[np.ndarray], dtype: DTypeLike) -> np.ndarray:
        spool = Spool(self, dtype)
        for part in parts:
            spool.append(part)
        return spool.array()

    def map(
        self, function: Callable[..., np.ndarray], *arrays: np.ndarray, dtype: DTypeLike
    ) -> np.ndarray:
        """`function(*arrays)`, a block at a time."""
        return self.join(map(function, *map(blocks, arrays)), dtype)

    def flatnonzero(self, values: np.ndarray) -> np.ndarray:
        found = map(np.flatnonzero, blocks(values))
        return self.join((at + number * BLOCK_ITEMS for number, at in enumerate(found)), np.int64)

    def without(self, places: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
        return self.map(lambda own: own[~np.isin(own, unwanted)], places, dtype=np.int64)


NO_SPILL = Spill(enabled=False)


class Spool:
    """A flat array that is built by appending."""

    def __init__(self, spill: Spill, dtype: DTypeLike, of_tokens: bool = False) -> None:
        self._folder = os.environ.get("TMPDIR") or spill.folder
        self._dtype, self._parts = np.dtype(dtype), list[np.ndarray]()
        self._most = (_TOKEN_BYTES if of_tokens else _TEXT_BYTES) if spill.enabled else np.inf
        self._file: BinaryIO | None = None
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, values: np.ndarray) -> None:
        """The values may be kept as they are, so the caller must not change them."""
        self._parts.append(np.ascontiguousarray(values, self._dtype).ravel())
        self._size += values.size
        if self._size * self._dtype.itemsize > self._most:
            try:
                self._write()
            except OSError as error:
                raise LexloomError(
                    f"Cannot write a temporary file in {self._folder or tempfile.gettempdir()}: "
                    f"{error.strerror}. Training keeps a large corpus there, which takes several "
                    "times the size of its text. Make room, or name another folder in TMPDIR."
                ) from error

    def _write(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        for part in self._parts:
            rest = part.view(np.uint8)
            while len(rest):
                rest = rest[self._file.write(rest.data) :]
        self._parts.clear()

    def array(self) -> np.ndarray:
        if self._file is not None:
            return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)
        if len(self._parts) != 1:
            self._parts = [np.concatenate([np.zeros(0, self._dtype), *self._parts])]
        return self._parts[0]


class Offsets(Spool):
    """Of a ragged array: where each list starts, and where the last one ends."""

    def __init__(self, spill: Spill) -> None:
        super().__init__(spill, np.int64)
        self.append(np.zeros(1))
        self.end = 0

    def add(self, lengths: np.ndarray) -> None:
        self.append(self.end + lengths.cumsum())
        self.end += int(lengths.sum())
