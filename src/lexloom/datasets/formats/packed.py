"""Many strings as one array of UTF-8, which kernels work on without the interpreter's lock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import kernel

_STRIDE = 128  # Bytes that a few vector instructions can show to be ASCII.


@dataclass(frozen=True, eq=False)
class Packed(Sequence[str]):
    """String i is `data[starts[i] : stops[i]]`, decoded only if it is asked for."""

    data: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        """Takes a number, a slice or a mask."""
        starts, stops = self.starts[index], self.stops[index]
        if np.ndim(starts):
            return Packed(self.data, starts, stops)
        return self.data[starts:stops].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def tolist(self) -> list[str]:
        view, spans = self.data.data, zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return [str(view[start:stop], "utf-8") for start, stop in spans]

    def joined(self) -> tuple[np.ndarray, np.ndarray]:
        """The bytes of all strings, read-only and without gaps, and each string's offset."""
        bounds = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.stops - self.starts, out=bounds[1:])
        if len(self) and np.array_equal(self.starts[1:], self.stops[:-1]):
            return _read_only(self.data[self.starts[0] : self.stops[-1]]), bounds
        data = np.empty(bounds[-1], np.uint8)
        _gather(_read_only(self.data[:]), np.ascontiguousarray(self.starts), bounds, data)
        return _read_only(data), bounds


def pack_lines(block: bytes) -> tuple[Packed, Packed] | None:
    """The lines without their ends and with them, if they are UTF-8 and all end in LF or CRLF."""
    if not block.endswith(b"\n"):
        return None
    data = np.frombuffer(block, np.uint8)
    feeds = np.flatnonzero(data == ord("\n"))
    returns = data[feeds - 1] == ord("\r")
    if np.count_nonzero(data == ord("\r")) != returns.sum() or beyond_ascii(data) is None:
        return None
    bounds = np.concatenate([[0], feeds + 1])
    return Packed(data, bounds[:-1], feeds - returns), Packed(data, bounds[:-1], bounds[1:])


def beyond_ascii(data: np.ndarray) -> str | None:
    """Each stretch of other characters, with the ASCII one before it. None if it is not UTF-8.

    That is all there is to check for encoding or composition, and is usually a small part.
    """
    out = np.empty(len(data), np.uint8)
    try:
        return str(out.data[: _copy_beyond_ascii(_read_only(data[:]), out)], "utf-8")
    except UnicodeDecodeError:
        return None


def _read_only(data: np.ndarray) -> np.ndarray:
    """Kernels compile again for an array that can be written to."""
    data.flags.writeable = False
    return data


@kernel
def _gather(data: np.ndarray, starts: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(starts)):
        source, target = uint64(starts[index]), uint64(bounds[index])
        for offset in range(uint64(bounds[index + 1]) - target):
            out[target + offset] = data[source + offset]


@kernel
def _copy_beyond_ascii(data: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for start in range(0, len(data), _STRIDE):
        if start + _STRIDE <= len(data):
            highest = np.uint8(0)
            for offset in range(_STRIDE):
                highest = max(highest, data[uint64(start + offset)])
            if highest < 0x80:
                continue
        for at in range(start, min(start + _STRIDE, len(data))):
            if data[uint64(at)] >= 0x80:
                if at and data[uint64(at - 1)] < 0x80:
                    out[uint64(size)] = data[uint64(at - 1)]
                    size += 1
                out[uint64(size)] = data[uint64(at)]
                size += 1
    return size
