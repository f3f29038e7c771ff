"""Putting output lines together from spans, outside the interpreter's lock."""

from collections.abc import Sequence

import numpy as np
from numpy import uint64

from lexloom.datasets.spans import Spans
from lexloom.runtime.kernel import kernel


def spliced(columns: Sequence[Spans]) -> bytes:
    """The first item of each column, then the second of each, and so on."""
    sizes = np.sum([column.stops - column.starts for column in columns], axis=0)
    places, out = sizes.cumsum() - sizes, np.empty(sizes.sum(), np.uint8)
    for column in columns:
        _copy(column.codes, column.starts, column.stops, out, places)
    return out.tobytes()


def repeated(piece: bytes, count: int) -> Spans:
    return Spans(piece, np.zeros(count, np.int64), np.full(count, len(piece), np.int64))


def rstripped(spans: Spans, drop: int = 0) -> Spans:
    """Without the last `drop` bytes of each item, and the white space before those."""
    stops = spans.stops - drop
    _strip(spans.codes, spans.starts, stops)
    return Spans(spans.data, spans.starts, stops)


@kernel
def _copy(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, out: np.ndarray, places: np.ndarray
) -> None:
    """Copy each span to its place in `out`, and move that place past it."""
    for span in range(len(starts)):
        start, place, size = starts[span], places[span], stops[span] - starts[span]
        for at in range(size):
            out[uint64(place + at)] = codes[uint64(start + at)]
        places[span] += size


@kernel
def _strip(codes: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    for span in range(len(starts)):
        while stops[span] > starts[span] and codes[stops[span] - 1] <= 0x20:
            stops[span] -= 1
