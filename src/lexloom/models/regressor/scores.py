"""Checks the numbers that a caller gives, and measures predictions against them."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.limits import MAX_SCORE
from lexloom.options import Rule
from lexloom.text.inputs import as_list
from lexloom.vectors.scores import spearman

_WIDE_GAP = 5  # Times the range of the scores before it. A long tail has no such gap.


@dataclass(frozen=True)
class RegressorScores:
    """A correlation is None if the predictions, or the given scores, are all the same."""

    examples: int
    pearson: float | None
    spearman: float | None
    rmse: float
    mae: float

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "RegressorScores":
        errors, ranked = abs(predicted - truth), spearman(predicted, truth)
        pearson = None if ranked is None else float(np.corrcoef(predicted, truth)[0, 1])
        return cls(len(truth), pearson, ranked, math.sqrt(np.mean(errors**2)), float(errors.mean()))


def read_scores(scores: Any, texts: int) -> np.ndarray:
    values, rule = as_list(scores, "scores"), Rule(float, -MAX_SCORE, MAX_SCORE)
    if len(values) != texts or not texts:
        raise LexloomError(f"There are {texts:,} texts and {len(values):,} scores.")
    if not (set(map(type, values)) <= {int, float, bool} and np.abs(values).max() <= MAX_SCORE):
        values = [rule.check(f"scores[{at}]", one) for at, one in enumerate(values)]
    return np.array(values, float)


def find_outliers(scores: np.ndarray, outcome: str) -> np.ndarray:
    """Mark and warn of the few scores that a wide gap parts from the rest, as it does 9999."""
    outliers, few = np.zeros(len(scores), bool), max(len(scores) // 20, len(scores) >= 10)
    for values in scores, -scores:
        ordered = np.sort(values)
        tail = ordered[-few - 1 :]
        ranges = tail[:-1] - ordered[few]
        if len(gaps := np.flatnonzero((np.diff(tail) > _WIDE_GAP * ranges) & (ranges > 0))):
            outliers |= values > tail[gaps[0]]
    if outliers.any():
        rest, shown = scores[~outliers], ", ".join(map("{:g}".format, set(scores[outliers][:5])))
        logging.getLogger("lexloom").warning(
            f"Scores such as {shown} lie far from the rest, which run from {rest.min():g} to "
            f"{rest.max():g}. They are {outcome}: {outliers.sum():,} of {len(scores):,}."
        )
    return outliers
