"""Temperature and Platt scaling, fitted on texts that the model has not learned from.

SciPy is imported where it is used, since prediction never waits for it.
"""

from bisect import bisect
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.bag.losses import apply_sigmoid
from lexloom.models.labelling.scores import log_losses
from lexloom.nn.softmax import exponentiate
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, largest, sigmoid

_GAIN_RATIOS = np.exp(np.arange(-14, 6, 0.01))
_SHARPENINGS = np.linspace(1, 2, 51).tolist()  # Bounded, as the accuracy is only an estimate.
_BINS = 1024  # Of logits. The sigmoids are fitted to these, and not to every label of every text.
_TOP_WEIGHT = 20  # Users act on each text's likeliest label, which the others would else drown.
_ABOVE_THE_KNEE = 0.75  # Logits, for each true label.
_BLENDS = 2.0 ** np.arange(-3, 4)  # The spread of added logits, beside that of the others.
_AIC_PENALTY = 1.0  # The summed log loss that one more parameter must gain.


class Sample(NamedTuple):
    """A row for each text, and in the first two a column for each label."""

    logits: np.ndarray
    truth: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, samples: Iterable["Sample"]) -> "Sample":
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


class Calibration(NamedTuple):
    """Probabilities come from the scores `gain * logits + shift`.

    In a multi-label model the highest scores are overconfident, so the scaling is piecewise
    linear: what a score has beyond the `knee` counts `1 + bend` times.
    """

    gain: float
    shift: float = 0.0
    knee: float = 0.0
    bend: float = 0.0
    threshold: float = 0.5  # Above which a label is predicted, where a text may have several.
    floor: float = 0.0  # Below which not even the likeliest is.

    def carried_over(self, own: np.ndarray, other: np.ndarray, multi_label: bool) -> "Calibration":
        """For another network, so that its logits for the same texts give scores like these."""
        gain = self.gain * (spread(own) or 1) / (spread(other) or 1)
        shift = float(self.gain * own.mean() - gain * other.mean()) if multi_label else 0.0
        return self._replace(gain=gain, shift=self.shift + shift)


@kernel
def scale_logits(calibration: Calibration, logits: np.ndarray) -> None:
    for at in range(len(logits)):
        score = float32(calibration.gain) * logits[at] + float32(calibration.shift)
        past_knee = larger(score - float32(calibration.knee), ZERO)
        logits[at] = score + float32(calibration.bend) * past_knee


@kernel
def to_probabilities(calibration: Calibration, multi_label: bool, logits: np.ndarray) -> None:
    """In place, for a row of logits for each text."""
    use_widest_vectors()
    for text in range(len(logits)):
        row = logits[text]
        scale_logits(calibration, row)
        if multi_label:
            apply_sigmoid(row)
        elif len(row) == 2:  # The same as a softmax, in a fraction of the time.
            row[0], row[1] = sigmoid(row[0] - row[1]), sigmoid(row[1] - row[0])
        else:
            share = ONE / exponentiate(row, largest(row))
            for label in range(len(row)):
                row[label] *= share


def calibrate(sample: Sample, multi_label: bool, start: float | None = None) -> Calibration:
    """Minimise the log loss, from the gain `start` or else one that suits the logits' scale."""
    start = start or 1 / (spread(sample.logits) or 1)
    # Label smoothing keeps the gain finite when every answer is right (Platt's correction).
    smoothing = 1 / (len(sample.truth) + 2)
    return (_platt_scaling if multi_label else _temperature_scaling)(sample, smoothing, start)


def _temperature_scaling(sample: Sample, smoothing: float, start: float) -> Calibration:
    """The loss is convex, so bisection finds its minimum, in less time than importing SciPy's."""
    logits, truth, weights = sample
    logits = logits - logits.max(axis=1, keepdims=True)
    # The best answer to a text whose label the model lacks is that all labels are alike.
    shares = np.where(truth.any(axis=1), smoothing, 1)
    true_logits = (1 - shares) * np.einsum("ij,ij->i", truth, logits) + shares * logits.mean(axis=1)

    def slope(gain: float) -> float:
        odds = np.exp(np.maximum(float32(gain) * logits, -50))
        expected = np.einsum("ij,ij->i", odds, logits) / np.einsum("ij->i", odds)
        # A gamma prior holds the gain near its start, until there are texts enough to move it.
        return weights @ (expected - true_logits) + 1 / start - 1 / gain

    gains = start * _GAIN_RATIOS
    return Calibration(float(gains[bisect(gains[:-1], 0.0, key=slope)]))


def _platt_scaling(sample: Sample, smoothing: float, start: float) -> Calibration:
    """A logistic regression on the logits, with one slope below the knee and another above."""
    from scipy.optimize import minimize
    from scipy.special import expit

    logits, truth = sample.logits, sample.truth
    low, width = float(logits.min()), float(np.ptp(logits)) / _BINS or 1.0
    bins = ((logits - low) / width).astype(np.intp)
    rows, top = np.arange(len(bins)), logits.argmax(axis=1)
    groups = bins.ravel(), bins[truth], bins[rows, top], bins[rows, top][truth[rows, top]]
    counts, hits, top_counts, top_hits = (np.bincount(one, minlength=_BINS + 1) for one in groups)
    values = low + width * (np.arange(_BINS + 1) + 0.5)
    above, hits_above = counts[::-1].cumsum()[::-1], hits[::-1].cumsum()[::-1]
    knee = values[np.argmax(above <= _ABOVE_THE_KNEE * hits.sum())]
    weights, wanted = counts + _TOP_WEIGHT * top_counts, hits + _TOP_WEIGHT * top_hits
    wanted = wanted * (1 - smoothing) + smoothing * truth.mean() * weights
    # The upper slope is at least a twentieth of the gain, so that a larger logit is likelier.
    past = np.maximum(values - knee, 0)
    inputs = np.stack([(values - 0.95 * past) * start, np.ones(len(values)), past * start])

    def loss(fit: np.ndarray) -> tuple[float, np.ndarray]:
        scores = fit @ inputs
        gradient = inputs @ (weights * expit(scores) - wanted)
        return weights @ np.logaddexp(0, scores) - wanted @ scores, gradient

    fit = minimize(loss, [1, 0, 0.95], jac=True, bounds=[(1e-6, None), (None, None), (0, None)]).x
    # The threshold with the best F1 over all labels, midway across any gap between logits.
    f1 = hits_above / np.maximum(above + hits.sum(), 1)
    threshold = expit(fit @ inputs[:, int(np.median(np.flatnonzero(f1 == f1.max())))])
    gain, shift, bend = float(fit[0] * start), float(fit[1]), float(fit[2] / fit[0] - 0.95)
    knee = gain * float(knee) + shift
    return Calibration(gain, shift, knee, bend, float(np.clip(threshold, 0.05, 0.5)))


def sharpening(sample: Sample, logits: np.ndarray, accuracy: float) -> float:
    """The multiple of the sample's gain that makes other logits as confident as `accuracy`."""
    gain = calibrate(sample, False).gain

    def confidence(ratio: float) -> float:
        to_probabilities(Calibration(gain * ratio), False, values := logits.copy())
        return float(values.max(axis=1).mean())

    return _SHARPENINGS[bisect(_SHARPENINGS[:-1], accuracy, key=confidence)]


def spread(logits: np.ndarray) -> float:
    """How far a label's logit varies from text to text."""
    return float(np.sqrt(logits.var(axis=0).mean()))


def probabilities_of(sample: Sample, multi_label: bool) -> np.ndarray:
    """By the calibration that suits the sample, whatever the scale of its logits."""
    values = sample.logits.copy()
    to_probabilities(calibrate(sample, multi_label), multi_label, values)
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
    return best if losses[best] < loss(0) - _AIC_PENALTY else 0.0
