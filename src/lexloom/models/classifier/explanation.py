"""Splits a classifier's decisions into the shares of words and n-grams."""

import numpy as np

from lexloom.models.bag.explanation import feature_shares
from lexloom.models.classifier.calibration import scale_logits
from lexloom.models.classifier.fitted import Fitted


def direction_of(fitted: Fitted, label: int) -> np.ndarray:
    """What a label's score takes from each output unit.

    The score is the label's log odds or, under a softmax, its logit less the mean of all logits.
    """
    network = fitted.network
    if len(network.bias) < len(fitted.classes):
        return np.array([fitted.calibration.gain if label else -fitted.calibration.gain])
    direction = (np.arange(len(network.bias)) == label).astype(float)
    return fitted.calibration.gain * (direction - (0 if fitted.multi_label else direction.mean()))


def score(fitted: Fitted, label: int, evidence: float) -> float:
    """The label's score, for a text whose features add up to `evidence`."""
    total = fitted.network.bias @ direction_of(fitted, label) + evidence
    logit = np.array([total / fitted.calibration.gain], np.float32)
    scale_logits(fitted.calibration, logit)
    return logit.item()


def shares(fitted: Fitted, text: str, label: int) -> list[tuple[str, float]]:
    result = feature_shares(fitted, text, direction_of(fitted, label))
    # Calibration bends a large sum, and every share takes its part of that.
    total = sum(share for _, share in result)
    bent = score(fitted, label, total) - score(fitted, label, 0.0)
    factor = bent / total if fitted.calibration.bend and total else 1
    return [(name, share * factor) for name, share in result]
