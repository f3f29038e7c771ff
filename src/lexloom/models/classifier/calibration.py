"""Scales logits so that, on texts the model has not learned from, probabilities come true."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.sigmoid import apply_sigmoid
from lexloom.models.labelling.scores import log_losses
from lexloom.nn.softmax import exponentiate
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, largest, sigmoid

_PRIOR = 1.0
_BINS = 1024  # Of logits. The sigmoids are fitted to these, and not to every label of every text.
_TOP_WEIGHT = 20
_ABOVE_THE_KNEE = 0.75  # Logits, for each true label.
_BLENDS = 2.0 ** np.arange(-3, 4)  # How far added logits vary, beside those that they are added to.
_BY_CHANCE = 1.0  # The summed loss that one more fitted number may gain though it means nothing.


class Sample(NamedTuple):
    """A row for each text, and in the first two a column for each label."""

    logits: np.ndarray
    truth: np.ndarray
    weights: np.ndarray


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
    floor: float = 0.0  # Below which not even the likeliest is.


@kernel
def calibrated(calibration: Calibration, logit: float32) -> float32:
    score = float32(calibration.gain) * logit + float32(calibration.shift)
    return score + float32(calibration.bend) * larger(score - float32(calibration.knee), ZERO)


@kernel
def to_probabilities(calibration: Calibration, multi_label: bool, logits: np.ndarray) -> None:
    """In place, for a row of logits for each text."""
    use_widest_vectors()
    for text in range(len(logits)):
        row = logits[text]
        for label in range(len(row)):
            row[label] = calibrated(calibration, row[label])
        if multi_label:
            apply_sigmoid(row)
        elif len(row) == 2:  # The same as a softmax, in a fraction of the time.
            row[0], row[1] = sigmoid(row[0] - row[1]), sigmoid(row[1] - row[0])
        else:
            share = ONE / exponentiate(row, largest(row))
            for label in range(len(row)):
                row[label] *= share


def calibrate(sample: Sample, multi_label: bool, start: float) -> Calibration:
    """Minimise the log loss by Newton's method, from the gain `start`."""
    # Softened truth keeps the gain finite when every answer is right (Platt's correction).
    doubt = 1 / (len(sample.truth) + 2)
    return (_for_sigmoids if multi_label else _for_softmax)(sample, doubt, start)


def _for_softmax(sample: Sample, doubt: float, start: float) -> Calibration:
    logits, truth, weights = sample
    logits = logits - logits.max(axis=1, keepdims=True)
    # The best answer to a text whose label the model lacks is that all labels are alike.
    doubts = np.where(truth.any(axis=1), doubt, 1)
    wanted = (1 - doubts) * np.einsum("ij,ij->i", truth, logits) + doubts * logits.mean(axis=1)
    gain = start
    for _ in range(20):
        probabilities = np.exp(np.maximum(float32(gain) * logits, -50))
        totals = probabilities.sum(axis=1)
        probabilities *= logits
        mean = probabilities.sum(axis=1) / totals
        spread = np.einsum("ij,ij->i", probabilities, logits) / totals - mean**2
        # A gamma prior holds the gain near its start, until there are texts enough to move it.
        slope = weights @ (mean - wanted) + _PRIOR * (1 / start - 1 / gain)
        step = float(slope / (max(weights @ spread, 0) + _PRIOR / gain**2))
        gain = float(np.clip(gain - step, gain / 2, gain * 2))
        if abs(step) < 0.02 * gain:
            break
    return Calibration(gain)


def _for_sigmoids(sample: Sample, doubt: float, start: float) -> Calibration:
    """A logistic regression on the logits and on how far each is past the knee."""
    logits, truth = sample.logits, sample.truth
    low, width = float(logits.min()), float(np.ptp(logits)) / _BINS or 1.0
    bins = ((logits - low) / width).astype(np.intp)
    rows, top = np.arange(len(bins)), logits.argmax(axis=1)
    groups = bins.ravel(), bins[truth], bins[rows, top], bins[rows, top][truth[rows, top]]
    counts, hits, top_counts, top_hits = (np.bincount(one, minlength=_BINS + 1) for one in groups)
    values = low + width * (np.arange(_BINS + 1) + 0.5)
    above, hits_above = counts[::-1].cumsum()[::-1], hits[::-1].cumsum()[::-1]
    knee = values[np.argmax(above <= _ABOVE_THE_KNEE * hits.sum())]
    # Users act on each text's likeliest label, which would else be lost among all the others.
    weights, wanted = counts + _TOP_WEIGHT * top_counts, hits + _TOP_WEIGHT * top_hits
    wanted = wanted * (1 - doubt) + doubt * truth.mean() * weights
    inputs = np.stack([values, np.ones(len(values)), np.maximum(values - knee, 0)])
    fit = np.array([start, 0, 0])
    for _ in range(50):
        probabilities = _sigmoid(fit @ inputs)
        curve = inputs * (weights * probabilities * (1 - probabilities)) @ inputs.T
        step = np.linalg.lstsq(curve, inputs @ (weights * probabilities - wanted))[0]
        step /= max(1, 2 * abs(step[0]) / fit[0], abs(step[1]))
        fit -= step
        fit[2] = max(fit[2], -0.95 * fit[0])  # A larger logit always means a larger probability.
        if max(abs(step[::2])) < 0.01 * fit[0] and abs(step[1]) < 0.02:
            break
    # The threshold with the best F1 over all labels, midway across any gap between logits.
    f1 = hits_above / np.maximum(above + hits.sum(), 1)
    threshold = _sigmoid(fit @ inputs[:, int(np.median(np.flatnonzero(f1 == f1.max())))])
    gain, shift, change = fit.tolist()
    knee = gain * float(knee) + shift
    return Calibration(gain, shift, knee, change / gain, float(np.clip(threshold, 0.05, 0.5)))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.clip(-logits, -50, 50)))


def spread(logits: np.ndarray) -> float:
    """How far a label's logit varies from text to text."""
    return float(np.sqrt(logits.var(axis=0).mean()))


def probabilities_of(sample: Sample, multi_label: bool) -> np.ndarray:
    """By the calibration that suits the sample, whatever the scale of its logits."""
    values, start = sample.logits.copy(), 1 / (spread(sample.logits) or 1)
    to_probabilities(calibrate(sample, multi_label, start), multi_label, values)
    return values


def calibrated_loss(sample: Sample, multi_label: bool) -> float:
    return float(log_losses(probabilities_of(sample, multi_label), sample.truth, multi_label).sum())


def best_blend(sample: Sample, other: np.ndarray, multi_label: bool) -> float:
    """How much of the `other` logits to add to the sample's, for the least calibrated loss."""

    def loss(weight: float) -> float:
        blended = sample._replace(logits=sample.logits + float32(weight) * other)
        return calibrated_loss(blended, multi_label)

    if not spread(other):
        return 0.0
    weights = _BLENDS * (spread(sample.logits) or 1) / spread(other)
    losses = {weight: loss(weight) for weight in weights.tolist()}
    best = min(losses, key=losses.__getitem__)
    return best if losses[best] < loss(0) - _BY_CHANCE else 0.0
