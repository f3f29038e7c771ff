"""Lines as offsets into the block that they were read in, with no Python object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any


@dataclass(frozen=True, eq=False)
class Spans(Sequence[bytes]):
    """Item i is `data[starts[i] : stops[i]]`. The offsets are NumPy arrays of int64."""

    data: bytes
    starts: Any
    stops: Any

    @classmethod
    def of(cls, pieces: Sequence[bytes]) -> "Spans":
        import numpy as np

        bounds = np.fromiter(accumulate(map(len, pieces), initial=0), np.int64)
        return cls(b"".join(pieces), bounds[:-1], bounds[1:])

    @classmethod
    def lines_of(cls, data: bytes) -> "Spans":
        """Each line keeps its LF, CRLF or CR. Nothing else ends one, not even U+2028."""
        import numpy as np

        codes = np.frombuffer(data, np.uint8)
        is_end = codes == ord("\n")
        if b"\r" in data:
            is_end[:-1] |= (codes[:-1] == ord("\r")) & ~is_end[1:]
        is_end[-1:] = True
        bounds = np.concatenate([[0], np.flatnonzero(is_end) + 1])
        return cls(data, bounds[:-1], bounds[1:])

    @property
    def codes(self) -> Any:
        import numpy as np

        return np.frombuffer(self.data, np.uint8)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, at: Any) -> Any:
        """One item for an integer, and `Spans` for a slice or a boolean for each."""
        starts, stops = self.starts[at], self.stops[at]
        return Spans(self.data, starts, stops) if starts.ndim else self.data[starts:stops]

    def __iter__(self) -> Iterator[bytes]:
        data, bounds = self.data, zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return (data[start:stop] for start, stop in bounds)

    def __bytes__(self) -> bytes:
        """The items end to end."""
        if (self.starts[1:] == self.stops[:-1]).all():
            return self.data[self.starts[0] : self.stops[-1]] if self else b""
        from lexloom.datasets.splicing import spliced

        return spliced([self])
