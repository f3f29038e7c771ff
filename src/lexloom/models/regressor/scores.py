"""Checks the numbers that a caller gives, and measures predictions against them."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.limits import MAX_SCORE
from lexloom.options import Rule
from lexloom.runtime.spill import BLOCK_ITEMS, NO_SPILL, Spill, Spool, blocks
from lexloom.text.inputs import check_count, in_blocks
from lexloom.vectors.scores import spearman

_WIDE_GAP = 5  # Times the range of the scores before it. A long tail has no such gap.
_ODDS = 1000  # Against a gap by chance, which among a handful of scores takes a wider one.
_TAIL = 100  # Of many scores a sample is taken, with this many from each end of each block.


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


def read_scores(scores: Any, texts: int, spill: Spill = NO_SPILL) -> np.ndarray:
    spool, rule = Spool(spill, float), Rule(float, -MAX_SCORE, MAX_SCORE)
    for values in in_blocks(scores, "scores"):
        if not (set(map(type, values)) <= {int, float, bool} and np.abs(values).max() <= MAX_SCORE):
            values = [rule.check(f"scores[{at}]", one) for at, one in enumerate(values, len(spool))]
        spool.append(np.array(values, float))
    check_count(texts, len(spool), "scores")
    if not texts:
        raise LexloomError("There are no texts and no scores.")
    return spool.array()


def usual_range(scores: np.ndarray) -> tuple[float, float]:
    """Without the few scores that a wide gap parts from the rest, as it does 9999."""
    step = -(-len(scores) // BLOCK_ITEMS)
    ordered = (np.split(np.sort(block), [_TAIL]) for block in blocks(scores))
    samples = [np.r_[head, rest[:-_TAIL:step], rest[-_TAIL:]] for head, rest in ordered]
    scores = np.concatenate(samples)
    distances = abs(scores - np.quantile(scores, 0.5, method="lower"))
    # Where most scores are the same, the others must not all pass for outliers.
    few = min(max(len(scores) // 20, 1), int(np.count_nonzero(distances)) // 2)
    outwards = scores[np.argsort(distances)]
    lows, highs = (end.accumulate(outwards)[-few - 1 :] for end in (np.minimum, np.maximum))
    gap, ranges = max(_WIDE_GAP, _ODDS ** (1 / max(len(scores) - 2, 1))), highs - lows
    last = np.argmax([*(np.diff(ranges) > gap * ranges[:-1]), True])
    return lows[last], highs[last]


def find_outliers(scores: np.ndarray, given: Any, low: float, high: float, fate: str) -> np.ndarray:
    """Mark and warn of the scores far outside that range. `given` may know their places."""
    margin = _WIDE_GAP * (high - low)
    outliers = (scores < low - margin) | (scores > high + margin)
    if len(far := np.flatnonzero(outliers)):
        worst = scores[at := far[abs(scores[far] - scores[far].clip(low, high)).argmax()]]
        place = getattr(given, "places", {}).get(worst, f"scores[{at}]")
        logging.getLogger("lexloom").warning(
            f"{place}: the score {worst:g} is far outside the usual {low:g} to {high:g}. "
            f"Such scores are {fate}: {outliers.sum():,} of {len(scores):,}."
        )
    return outliers
