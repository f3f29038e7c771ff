"""Splits a classifier's decisions into the shares of words and n-grams."""

from collections import defaultdict

import numpy as np

from lexloom.models.classifier.network import bag_scale
from lexloom.models.classifier.predictor import Predictor

# About the length of a sentence's weights. Rows divided by it are in log odds, as they are there.
TYPICAL_LENGTH = 30


def _direction(predictor: Predictor, label: int) -> np.ndarray:
    """What a label's score takes from each output unit.

    The score is the label's log odds or, under a softmax, its logit less the mean of all logits.
    """
    network = predictor.network
    if len(network.bias) == 1:
        return np.array([predictor.calibration.gain if label else -predictor.calibration.gain])
    direction = (np.arange(len(network.bias)) == label).astype(float)
    return predictor.calibration.gain * (
        direction if network.independent else direction - direction.mean()
    )


def _bias(predictor: Predictor, label: int) -> float:
    return float(predictor.network.bias @ _direction(predictor, label))


def _evidence(predictor: Predictor, rows: np.ndarray | slice, label: int) -> np.ndarray:
    direction, output = _direction(predictor, label), predictor.network.output
    return predictor.rows[rows] @ (output @ direction if len(output) else direction).astype("f")


def shares(
    predictor: Predictor, text: str, label: int, max_tokens: int | None
) -> list[tuple[str, float]]:
    """Largest first. An unknown word's subwords are summed under the word."""
    features = predictor.features
    bags = features.of_texts([text])
    rows = bags.rows[: bags.offsets[1]]
    scale = float(bag_scale(predictor.network, rows, bags.missing[0]))
    result = defaultdict[str, float](float)
    whole = rows[rows < features.first_subword]
    for row, evidence in zip(
        whole.tolist(), _evidence(predictor, whole, label).tolist(), strict=True
    ):
        result[features.name(row)] += evidence * scale
    if len(whole) < len(rows):
        tokens, _ = features.tokenizer.split_all([text])
        words, (pieces, offsets) = tokens.words(), features.subwords_of(tokens)
        for at in np.flatnonzero(features.vocabulary.ids(tokens)[:max_tokens] < 0).tolist():
            if len(own := pieces[offsets[at] : offsets[at + 1]]):
                result[words[at]] += float(_evidence(predictor, own, label).sum()) * scale
    # Calibration bends a large sum, and every share takes its part of that.
    _, _, knee, bend, _ = predictor.calibration
    total, base = sum(result.values()), _bias(predictor, label)
    factor = 1 + bend * (max(base + total - knee, 0) - max(base - knee, 0)) / (total or 1)
    return sorted(
        ((name, share * factor) for name, share in result.items()), key=lambda item: -item[1]
    )


def baseline(predictor: Predictor, label: int) -> float:
    _, _, knee, bend, _ = predictor.calibration
    base = _bias(predictor, label)
    return base + bend * max(base - knee, 0)


def strongest(predictor: Predictor, label: int, k: int) -> list[tuple[str, float]]:
    """The words and phrases that add most to a label's score, wherever they stand."""
    features = predictor.features
    evidence = _evidence(predictor, slice(features.first_subword), label)
    if len(predictor.confidence):
        evidence *= predictor.confidence / TYPICAL_LENGTH
    top = np.argpartition(-evidence, min(k, len(evidence) - 1))[:k]
    top = top[np.lexsort([top, -evidence[top]])]
    return [(features.name(row), float(evidence[row])) for row in top.tolist()]
