"""The rows read so far from a vector file, and the limits on them."""

import sys
import warnings

import numpy as np
from numpy.typing import NDArray

from lexloom import limits
from lexloom.errors import LexloomError

# Bytes read at a time, and the longest line: room for the widest table, at 40 bytes a number.
BLOCK_SIZE = 40 * limits.MAX_LABELS
# The widest table is a classifier's, with a column for each label.
MAX_DIM = limits.MAX_LABELS
# The largest published tables have about 3 million words, of 10 bytes or so.
MAX_WORDS = 2**24
MAX_WORD_BYTES = 2**28


class VectorTable:
    """Grows with the data that arrive, so a header that lies costs no memory."""

    def __init__(self, name: str, dim: int, limit: int | None) -> None:
        if not 1 <= dim <= MAX_DIM:
            raise LexloomError(f"{name} is damaged: its vectors claim to be {dim:,} wide.")
        self.name = name
        self.dim = dim
        self.records = 0  # Repeated words count here too, as they do in a header.
        self._limit = sys.maxsize if limit is None else limit
        self._words: dict[str, None] = {}
        self._word_bytes = 0
        # A bytearray grows in place, where joining arrays would need twice the memory.
        self._values = bytearray()
        self._repeated: str | None = None
        self._undecodable = False

    @property
    def remaining(self) -> int:
        """How many more rows are wanted."""
        return self._limit - self.records

    def add(self, words: list[bytes], rows: NDArray[np.float32]) -> None:
        self.records += len(words)
        decoded = self._decode(words)
        if not np.isfinite(rows).all():
            word = decoded[np.isfinite(rows).all(axis=1).argmin()]
            raise LexloomError(f"{self.name}: the vector of {word[:40]!r} holds NaN or infinity.")
        new = dict.fromkeys(decoded)
        if len(new) == len(decoded) and self._words.keys().isdisjoint(new.keys()):
            self._words.update(new)
        else:
            rows = rows[[self._add_word(word) for word in decoded]]
        self._values += rows.tobytes()
        self._check_size()

    def finish(self) -> tuple[list[str], NDArray[np.float32]]:
        if not self._words:
            raise LexloomError(f"{self.name} holds no vectors.")
        if self._repeated is not None:
            warnings.warn(
                f"{self.name} repeats words, such as {self._repeated!r}. Each keeps its first "
                f"vector; rows left out: {self.records - len(self._words):,}.",
                stacklevel=2,
            )
        if self._undecodable:
            warnings.warn(
                f"{self.name} has words that are not UTF-8. Their stray bytes read as \\xNN.",
                stacklevel=2,
            )
        return list(self._words), np.frombuffer(self._values, np.float32).reshape(-1, self.dim)

    def _decode(self, words: list[bytes]) -> list[str]:
        self._word_bytes += sum(map(len, words))
        try:
            return [word.decode() for word in words]
        except UnicodeDecodeError:
            # word2vec cuts long words in mid-character. Escapes keep such words distinct.
            self._undecodable = True
            return [word.decode(errors="backslashreplace") for word in words]

    def _add_word(self, word: str) -> bool:
        if word in self._words:
            self._repeated = word
            return False
        self._words[word] = None
        return True

    def _check_size(self) -> None:
        if (
            self.records * self.dim > limits.MAX_PARAMETERS
            or self.records > MAX_WORDS
            or self._word_bytes > MAX_WORD_BYTES
        ):
            raise LexloomError(
                f"{self.name} is too large to load whole: stopped after {self.records:,} words. "
                "WordVectors.load(path, limit=N) reads only the commonest."
            )
