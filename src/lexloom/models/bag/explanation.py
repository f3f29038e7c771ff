"""Splits a score into the shares of features. It takes `direction` from each output unit."""

from collections import defaultdict

import numpy as np

from lexloom.models.bag.fitted import FittedBag
from lexloom.models.bag.network import all_scales

# About the length of a sentence's weights. Rows divided by it are in log odds, as they are there.
TYPICAL_LENGTH = 30


def _evidence(fitted: FittedBag, rows: np.ndarray, direction: np.ndarray) -> np.ndarray:
    direction, total = direction.astype(np.float32), np.zeros(len(rows), np.float32)
    for table, output in fitted.network.terms:
        matrix = table.matrix()
        within = rows < matrix.shape[0]
        total[within] += matrix[rows[within]] @ (output @ direction if len(output) else direction)
    return total


def feature_shares(fitted: FittedBag, text: str, direction: np.ndarray) -> list[tuple[str, float]]:
    """Largest first. An unknown word's subwords are summed under the word."""
    features = fitted.features
    bags = features.of_texts([text])
    rows, scales = bags.rows[: bags.offsets[1]], np.empty(1, np.float32)
    all_scales(fitted.network, bags, scales)
    result, scale = defaultdict[str, float](float), scales.item()
    known = rows[rows < features.first_subword]
    for row, evidence in zip(
        known.tolist(), _evidence(fitted, known, direction).tolist(), strict=True
    ):
        result[features.name(row)] += evidence * scale
    if len(known) < len(rows):
        tokens, _ = features.tokenizer.split_all([text])
        words, (pieces, offsets) = features.vocabulary.tokenize(text), features.subwords_of(tokens)
        for at in np.flatnonzero(
            features.vocabulary.ids(tokens)[: features.max_tokens] < 0
        ).tolist():
            if len(own := pieces[offsets[at] : offsets[at + 1]]):
                result[words[at]] += float(_evidence(fitted, own, direction).sum()) * scale
    return sorted(result.items(), key=lambda item: -item[1])


def strongest_features(
    fitted: FittedBag, direction: np.ndarray, k: int, shareable_words: np.ndarray | None
) -> list[tuple[str, float]]:
    """The words and phrases that add most to the score, wherever they stand."""
    features = fitted.features
    rows = np.arange(features.first_subword)
    if shareable_words is not None and fitted.shareable_phrases is not None:
        of_shareable_words = np.r_[shareable_words, True][features.phrases].all(axis=1)
        rows = rows[np.r_[shareable_words, fitted.shareable_phrases & of_shareable_words]]
    evidence = _evidence(fitted, rows, direction)
    if fitted.confidence is not None:
        evidence *= fitted.confidence[rows] / TYPICAL_LENGTH
    top = np.argpartition(-evidence, k)[:k] if k < len(rows) else np.arange(len(rows))
    top = top[np.lexsort([top, -evidence[top]])]
    return [(features.name(int(rows[at])), float(evidence[at])) for at in top]
