"""Splits a classifier's decisions into the shares of words and n-grams."""

from collections import defaultdict

import numpy as np

from lexloom.models.bag.network import all_scales
from lexloom.models.classifier.calibration import scale_logits
from lexloom.models.classifier.fitted import Fitted

# About the length of a sentence's weights. Rows divided by it are in log odds, as they are there.
TYPICAL_LENGTH = 30


def _direction(fitted: Fitted, label: int) -> np.ndarray:
    """What a label's score takes from each output unit.

    The score is the label's log odds or, under a softmax, its logit less the mean of all logits.
    """
    network = fitted.network
    if len(network.bias) < len(fitted.classes):
        return np.array([fitted.calibration.gain if label else -fitted.calibration.gain])
    direction = (np.arange(len(network.bias)) == label).astype(float)
    return fitted.calibration.gain * (direction - (0 if fitted.multi_label else direction.mean()))


def _score(fitted: Fitted, label: int, evidence: float) -> float:
    score = fitted.network.bias @ _direction(fitted, label) + evidence
    logit = np.array([score / fitted.calibration.gain], np.float32)
    scale_logits(fitted.calibration, logit)
    return logit.item()


def _evidence(fitted: Fitted, rows: np.ndarray, label: int) -> np.ndarray:
    direction, total = _direction(fitted, label).astype(np.float32), np.zeros(len(rows), np.float32)
    for table, output in fitted.network.terms:
        matrix = table.matrix()
        within = rows < matrix.shape[0]
        total[within] += matrix[rows[within]] @ (output @ direction if len(output) else direction)
    return total


def shares(fitted: Fitted, text: str, label: int) -> list[tuple[str, float]]:
    """Largest first. An unknown word's subwords are summed under the word."""
    features = fitted.features
    bags = features.of_texts([text])
    rows, scales = bags.rows[: bags.offsets[1]], np.empty(1, np.float32)
    all_scales(fitted.network, bags, scales)
    result, scale = defaultdict[str, float](float), scales.item()
    known = rows[rows < features.first_subword]
    for row, evidence in zip(known.tolist(), _evidence(fitted, known, label).tolist(), strict=True):
        result[features.name(row)] += evidence * scale
    if len(known) < len(rows):
        tokens, _ = features.tokenizer.split_all([text])
        words, (pieces, offsets) = features.vocabulary.tokenize(text), features.subwords_of(tokens)
        for at in np.flatnonzero(
            features.vocabulary.ids(tokens)[: features.max_tokens] < 0
        ).tolist():
            if len(own := pieces[offsets[at] : offsets[at + 1]]):
                result[words[at]] += float(_evidence(fitted, own, label).sum()) * scale
    # Calibration bends a large sum, and every share takes its part of that.
    total = sum(result.values())
    bent = _score(fitted, label, total) - baseline(fitted, label)
    factor = bent / total if fitted.calibration.bend and total else 1
    return sorted(
        ((name, share * factor) for name, share in result.items()), key=lambda item: -item[1]
    )


def baseline(fitted: Fitted, label: int) -> float:
    return _score(fitted, label, 0.0)


def strongest(
    fitted: Fitted, label: int, k: int, shareable_words: np.ndarray | None
) -> list[tuple[str, float]]:
    """The words and phrases that add most to a label's score, wherever they stand."""
    features = fitted.features
    rows = np.arange(features.first_subword)
    if shareable_words is not None and fitted.shareable_phrases is not None:
        of_shareable_words = np.r_[shareable_words, True][features.phrases].all(axis=1)
        rows = rows[np.r_[shareable_words, fitted.shareable_phrases & of_shareable_words]]
    evidence = _evidence(fitted, rows, label)
    if fitted.confidence is not None:
        evidence *= fitted.confidence[rows] / TYPICAL_LENGTH
    top = np.argpartition(-evidence, k)[:k] if k < len(rows) else np.arange(len(rows))
    top = top[np.lexsort([top, -evidence[top]])]
    return [(features.name(int(rows[at])), float(evidence[at])) for at in top]
