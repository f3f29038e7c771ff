"""Scales logits so that, on texts the model has not learned from, probabilities come true."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.network import BagNetwork
from lexloom.models.classifier.sigmoid import apply_sigmoid
from lexloom.nn.softmax import exponentiate
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, largest

_DOUBTED_TEXTS = 10


class Calibration(NamedTuple):
    """Probabilities come from the scores `gain * logits + shift`.

    Where a text may have several labels, a few scores run far ahead of what they deserve, so
    what a score has beyond the `knee` counts `1 + bend` times.
    """

    gain: float
    shift: float = 0.0
    knee: float = 0.0
    bend: float = 0.0
    threshold: float = 0.5  # Above which a label is predicted, where a text may have several.


@kernel
def calibrated(calibration: Calibration, logit: float32) -> float32:
    score = float32(calibration.gain) * logit + float32(calibration.shift)
    return score + float32(calibration.bend) * larger(score - float32(calibration.knee), ZERO)


@kernel
def to_probabilities(network: BagNetwork, calibration: Calibration, logits: np.ndarray) -> None:
    """In place, for a row of logits for each text."""
    use_widest_vectors()
    for text in range(len(logits)):
        row = logits[text]
        for label in range(len(row)):
            row[label] = calibrated(calibration, row[label])
        if len(row) > len(network.bias):
            row[0] = -row[1]
        if network.independent:
            apply_sigmoid(row)
        else:
            share = ONE / exponentiate(row, largest(row))
            for label in range(len(row)):
                row[label] *= share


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
        probabilities = np.exp(np.maximum(np.float32(gain) * logits, -50))
        totals = probabilities.sum(axis=1)
        probabilities *= logits
        mean = probabilities.sum(axis=1) / totals
        spread = np.einsum("ij,ij->i", probabilities, logits) / totals - mean**2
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
    """A logistic regression on the logits and on how far each is past the knee."""
    logits, truth = logits.ravel().astype(float), truth.ravel()
    wanted = truth * (1 - doubt) + doubt * truth.mean()
    top = np.argpartition(-logits, last := min(4 * int(truth.sum()) + 1, len(logits) - 1))
    top = np.sort(top[: last + 1])
    top = top[np.argsort(-logits[top], kind="stable")]
    knee = float(logits[top[len(top) // 2]])
    inputs = np.stack([logits, np.ones(len(logits)), np.maximum(logits - knee, 0)])
    fit = np.array([start, 0, 0])
    for _ in range(30):
        probabilities = _sigmoid(fit @ inputs)
        curve = inputs * (probabilities * (1 - probabilities)) @ inputs.T
        step = np.linalg.lstsq(curve, inputs @ (probabilities - wanted))[0]
        step /= max(1, 2 * abs(step[0]) / fit[0], abs(step[1]))
        fit -= step
        fit[2] = max(fit[2], -0.95 * fit[0])  # A larger logit always means a larger probability.
        if max(abs(step[::2])) < 0.02 * fit[0] and abs(step[1]) < 0.05:
            break
    # The threshold that gives the best F1 over all labels.
    last = int((truth[top].cumsum() / (np.arange(1, len(top) + 1) + truth.sum())).argmax())
    threshold = float(np.clip(_sigmoid(fit @ inputs[:, top[last : last + 2]]).mean(), 0.05, 0.5))
    gain, shift, change = fit.tolist()
    return Calibration(gain, shift, gain * knee + shift, change / gain, threshold)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.clip(-logits, -50, 50)))
