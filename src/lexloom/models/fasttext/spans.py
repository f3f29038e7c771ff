"""Words and texts as spans of bytes, which is all that they are to fastText."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import inline
from lexloom.text.index import EMPTY_KEY, extend_key

END = "</s>"  # The last word of every text. fastText reads no further, even where it was typed.
ENDING = f" {END} ".encode()
_END_SIZE, _END_CHUNK = len(END), uint64(int.from_bytes(END.encode(), "little"))
_CHUNK = 8
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(_CHUNK + 1)], uint64)


class Spans(NamedTuple):
    """Item i is `data[starts[i] : stops[i]]`. At least 16 bytes follow the last."""

    data: np.ndarray
    chunks: np.ndarray  # The 8 bytes from each place on, as one number.
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def over(cls, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> "Spans":
        return cls(data, np.ndarray(len(data) - _CHUNK + 1, "<u8", data, 0, (1,)), starts, stops)

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Spans":
        """Each is followed by ENDING."""
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        stops = (sizes + len(ENDING)).cumsum() - len(ENDING)
        data = np.frombuffer(ENDING.join([*encoded, bytes(2 * _CHUNK)]), np.uint8)
        return cls.over(data, stops - sizes, stops)

    def take(self, index: Any) -> "Spans":
        return self._replace(starts=self.starts[index], stops=self.stops[index])

    def words(self) -> list[str]:
        """A word need not be UTF-8."""
        data, spans = self.data.data, zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return [str(data[start:stop], "utf-8", "backslashreplace") for start, stop in spans]


@inline
def _add_chunk(key: uint64, chunks: np.ndarray, place: int, stop: int) -> uint64:
    chunk = chunks[uint64(place)] & _MASKS[uint64(min(max(stop - place, 0), _CHUNK))]
    return extend_key(key ^ (key >> uint64(32)), chunk)


@inline
def key_of(chunks: np.ndarray, start: int, stop: int) -> uint64:
    """A word's key in the dictionary. Nearly all words take two chunks, and so no loop."""
    key = _add_chunk(extend_key(EMPTY_KEY, stop - start), chunks, start, stop)
    key = _add_chunk(key, chunks, start + _CHUNK, stop)
    for place in range(start + 2 * _CHUNK, stop, _CHUNK):
        key = _add_chunk(key, chunks, place, stop)
    return key


@inline
def is_end(chunks: np.ndarray, start: int, stop: int) -> bool:
    return (stop - start == _END_SIZE) & (chunks[uint64(start)] & _MASKS[_END_SIZE] == _END_CHUNK)
