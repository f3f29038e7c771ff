"""A classifier's probabilities for a batch of texts, straight from their bytes where possible."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from lexloom.datasets.formats.packed import Packed, beyond_ascii
from lexloom.models.classifier.model import TextClassifier
from lexloom.runtime.threads import run_tasks, spans

Result = TypeVar("Result")

_MOST_PROBABILITIES = 2**20  # For each stretch, so that many labels do not fill the memory.


def map_chances(
    model: TextClassifier, texts: Sequence[str], use: Callable[[np.ndarray, np.ndarray], Result]
) -> list[Result]:
    """`use` the probabilities and the counts of known words, a stretch of texts at a time."""
    predictor = model._fitted
    if not isinstance(texts, Packed) or not _is_composed(texts):
        return predictor.map(
            list(texts),
            model.threads,
            lambda bags: use(predictor.probabilities(bags), bags.known_words),
        )

    def work(span: tuple[int, int]) -> Result:
        bags = predictor.features.of_bytes(*texts[slice(*span)].joined())
        return use(predictor.probabilities(bags), bags.known_words)

    stretch = max(_MOST_PROBABILITIES // len(predictor.classes), 1)
    return run_tasks(work, spans(len(texts), stretch), model.threads)


def _is_composed(texts: Packed) -> bool:
    """The tokenizer's kernel expects NFC, which nearly all text already is."""
    characters = beyond_ascii(texts.data[texts.starts[0] : texts.stops[-1]])
    return characters is not None and unicodedata.is_normalized("NFC", characters)
