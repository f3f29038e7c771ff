"""Scales logits so that, on texts the model has not learned from, probabilities come true."""

from typing import NamedTuple

import numpy as np

_DOUBTED_TEXTS = 10


class Calibration(NamedTuple):
    """Probabilities come from `gain * logits + shift`."""

    gain: float
    shift: float = 0.0
    threshold: float = 0.5  # Above which a label is predicted, where a text may have several.


def calibrate(
    logits: np.ndarray, truth: np.ndarray, weights: np.ndarray, independent: bool, start: float
) -> Calibration:
    """Minimise the log loss by Newton's method, from the gain `start`."""
    # Softened truth keeps the gain finite when every answer is right (Platt's correction).
    doubt = np.float32(1 / (len(truth) + 2))
    if independent:
        return _calibrate_sigmoids(logits, truth, doubt, start)
    known = truth.any(axis=1)
    logits, truth, weights = logits[known], truth[known], weights[known]
    logits = logits - logits.max(axis=1, keepdims=True)
    wanted = (1 - doubt) * np.einsum("ij,ij->i", truth, logits) + doubt * logits.mean(axis=1)
    gain = start
    for _ in range(20):
        chances = np.exp(np.maximum(np.float32(gain) * logits, -50))
        totals = chances.sum(axis=1)
        chances *= logits
        mean = chances.sum(axis=1) / totals
        spread = np.einsum("ij,ij->i", chances, logits) / totals - mean**2
        step = float((weights * (mean - wanted)).sum() / max((weights * spread).sum(), 1e-12))
        gain = float(np.clip(gain - step, gain / 2, gain * 2))
        if abs(step) < 0.02 * gain:
            break
    # A handful of texts moves the gain only a little way from where it started.
    trust = len(truth) / (len(truth) + _DOUBTED_TEXTS)
    return Calibration(start * float(np.clip(gain / start, 0.001, 100)) ** trust)


def _calibrate_sigmoids(
    logits: np.ndarray, truth: np.ndarray, doubt: np.float32, start: float
) -> Calibration:
    logits, truth = logits.ravel(), truth.ravel()
    rate = np.float32(truth.mean())
    wanted = truth * (1 - doubt) + doubt * rate
    gain, shift = start, 0.0
    for _ in range(30):
        chances = 1 / (1 + np.exp(np.clip(-np.float32(gain) * logits - np.float32(shift), -50, 50)))
        errors, spread = chances - wanted, chances * (1 - chances)
        slope = np.array([(errors * logits).sum(), errors.sum()], np.float64)
        cross = (spread * logits).sum()
        curve = np.array([[(spread * logits**2).sum(), cross], [cross, spread.sum()]], np.float64)
        step = np.linalg.lstsq(curve, slope)[0]
        step /= max(1, 2 * abs(step[0]) / gain, abs(step[1]))
        gain, shift = float(gain - step[0]), float(shift - step[1])
        if abs(step[0]) < 0.02 * gain and abs(step[1]) < 0.05:
            break
    # The threshold that gives the best F1 over all labels.
    top = np.argsort(-logits, kind="stable")[: 4 * int(truth.sum()) + 2]
    scores = truth[top].cumsum() / (np.arange(1, len(top) + 1) + truth.sum())
    last = int(scores.argmax())
    edge = gain * float(logits[top[last : last + 2]].mean()) + shift
    return Calibration(
        gain, shift, float(np.clip(1 / (1 + np.exp(np.clip(-edge, -9, 9))), 0.05, 0.5))
    )
