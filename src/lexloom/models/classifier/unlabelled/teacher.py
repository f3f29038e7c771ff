"""A teacher: any function from texts to vectors, checked, and with a cap on its work."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.classifier.unlabelled.encoder import SentenceEncoder
from lexloom.options import as_path
from lexloom.progress import ProgressDisplay
from lexloom.runtime.threads import spans

# A minute or two of a small encoder's time. A text costs its length, within these bounds.
_MOST_CHARACTERS, _SHORTEST, _LONGEST = 2_000_000, 40, 2000
_TEXTS_A_CALL = 256


class Teacher:
    def __init__(self, source: Any, threads: int) -> None:
        self._encode: Callable[[list[str]], Any] = (
            source if callable(source) else SentenceEncoder(as_path("teacher", source), threads)
        )
        self._width: int | None = None

    def affordable(self, texts: list[str]) -> int:
        """How many of the texts, from the first, it has time for."""
        costs = np.clip(list(map(len, texts)), _SHORTEST, _LONGEST)
        return int(costs.cumsum().searchsorted(_MOST_CHARACTERS, "right"))

    def vectors(self, texts: list[str], display: ProgressDisplay) -> np.ndarray:
        parts = []
        for start, stop in spans(len(texts), _TEXTS_A_CALL):
            parts.append(self._checked(self._encode(texts[start:stop]), stop - start))
            display.update(f"The teacher has read {stop:,} of {len(texts):,}", stop / len(texts))
        return np.concatenate(parts)

    def _checked(self, result: Any, count: int) -> np.ndarray:
        try:
            vectors = np.asarray(result, np.float32)
        except (TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        self._width = self._width or (vectors.shape[1] if vectors.ndim == 2 else None)
        if not self._width or vectors.shape != (count, self._width):
            found = f"the shape {vectors.shape}" if vectors.size else f"a {type(result).__name__}"
            raise LexloomError(
                Option("teacher"),
                f" must give an array with a row of one width for each text, but for {count:,} "
                f"texts it gave {found}.",
            )
        if not np.isfinite(vectors).all():
            raise LexloomError(Option("teacher"), " gave numbers that are not finite.")
        return vectors
