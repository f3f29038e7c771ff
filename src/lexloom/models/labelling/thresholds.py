"""Chooses a threshold: the more texts a classifier answers, the fewer of its answers are right."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_STANDARD_ERRORS = 1.2816  # The true precision is above the bound nine times in ten.
# 99 times in 100, for a saved threshold: the best of many bounds is taken, and folds are not quite
# the model that is saved. With the bound above, one draw in eight falls short.
_SAVED_STANDARD_ERRORS = 2.3263
_LOWEST = 0.05  # Of saved thresholds. Less likely labels need not be held in memory.
UNREACHABLE = 2.0  # Saved where no threshold gives the precision. A probability can round to 1.

# Some texts' possible answers: their probabilities, which are right, and each text's highest.
Answers = tuple[np.ndarray, np.ndarray, np.ndarray]


class CoverageCurve(NamedTuple):
    """A point for each different confidence, from the highest threshold to the lowest."""

    threshold: np.ndarray
    coverage: np.ndarray  # The share of all texts that are answered.
    precision: np.ndarray  # The share of those answers that are right.
    answered: np.ndarray

    def lower_bound(self, standard_errors: float = _STANDARD_ERRORS) -> np.ndarray:
        """Of each precision on further texts, by Wilson's score interval."""
        spread = standard_errors**2 / self.answered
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


def possible_answers(probabilities: np.ndarray, truth: np.ndarray, multi_label: bool) -> Answers:
    """The labels that a threshold may let through. Both arrays are (texts, labels)."""
    highest = probabilities.max(axis=1)
    cells = probabilities >= (_LOWEST if multi_label else highest.clip(_LOWEST)[:, None])
    return probabilities[cells], truth[cells], highest


def threshold_to_save(blocks: Sequence[Answers], precision: float, announce: bool = False) -> float:
    """The lowest at which that share of all the labels given to new texts should be right."""
    none = np.zeros(0), np.zeros(0, bool), np.zeros(0)
    confidence, right, highest = map(np.concatenate, zip(none, *blocks, strict=True))
    curve = coverage_curve(confidence, right, np.ones(len(right), bool))
    bounds = curve.lower_bound(_SAVED_STANDARD_ERRORS)
    enough = curve.threshold[bounds >= precision]
    threshold = rounded_down(enough[-1]) if len(enough) else UNREACHABLE
    log, aim = logging.getLogger("lexloom"), f"{100 * precision:g}% of its answers right"
    if announce and len(enough):
        share = f"{np.mean(highest >= threshold):.1%} of {len(highest):,} validation texts"
        log.info(f"To get {aim}, the model's threshold is {threshold}. It answers {share}.")
    elif announce:
        log.warning(
            f"The model cannot promise to get {aim}: validation, on {len(highest):,} texts, shows "
            f"at most {int(100 * bounds.max(initial=0))}%. So it gives no label unless you "
            "give it a threshold. Label more texts, or ask for less."
        )
    return threshold
