"""Chooses a threshold: the more texts a classifier answers, the fewer of its answers are right."""

import math
from typing import NamedTuple

import numpy as np

_STANDARD_ERRORS = 1.2816  # The true precision is above the bound nine times in ten.


class CoverageCurve(NamedTuple):
    """A point for each different confidence, from the highest threshold to the lowest."""

    threshold: np.ndarray
    coverage: np.ndarray  # The share of all texts that are answered.
    precision: np.ndarray  # The share of those answers that are right.
    answered: np.ndarray

    def lower_bound(self) -> np.ndarray:
        """Of each precision on further texts, by Wilson's score interval."""
        spread = _STANDARD_ERRORS**2 / self.answered
        root = np.sqrt(spread * self.precision * (1 - self.precision) + spread**2 / 4)
        return (self.precision + spread / 2 - root) / (1 + spread)

    def point_for(self, precision: float) -> tuple[float | None, float]:
        """The lowest threshold whose lower bound reaches it, or None, and its coverage."""
        if not len(enough := np.flatnonzero(self.lower_bound() >= precision)):
            return None, 0.0
        return float(self.threshold[enough[-1]]), float(self.coverage[enough[-1]])


def rounded_down(threshold: float) -> float:
    """To three significant digits of 1 - threshold. Rounding down lets the same texts pass."""
    scale = 10 ** (2 - math.floor(math.log10(max(1 - threshold, 1e-7))))
    return math.floor(threshold * scale) / scale


def coverage_curve(
    confidence: np.ndarray, right: np.ndarray, has_features: np.ndarray
) -> CoverageCurve:
    """From the likeliest label of each text. One with no known feature is never answered."""
    order = np.flatnonzero(has_features)[np.argsort(-confidence[has_features], kind="stable")]
    thresholds = confidence[order].astype(float)
    last = np.flatnonzero(np.diff(thresholds, append=-1))  # A threshold cannot part a tie.
    answered = last + 1
    precision = right[order].cumsum()[last] / answered
    return CoverageCurve(thresholds[last], answered / len(has_features), precision, answered)
