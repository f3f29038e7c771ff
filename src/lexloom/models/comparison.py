"""Compares two models on the same texts, with a paired test of the difference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import bdtr, stdtr

from lexloom.models.labelling.labels import Label, read_labels
from lexloom.models.labelling.scores import evaluate_texts
from lexloom.models.protocols import Labeller, Regressor, require
from lexloom.models.regressor.scores import RegressorScores, read_scores
from lexloom.text.inputs import as_list

_COUNTS = ("fixed", "broken", "support")


@dataclass(frozen=True)
class Comparison:
    """A text is right if `predict` gives all its labels and no other, so an abstention is not.

    Between regressors, a text is fixed if the new number is nearer, and broken if it is further.
    """

    old: Any  # Each model's scores, as from `evaluate`.
    new: Any
    fixed: list[int] = field(repr=False)  # Indices of the texts that only the new model gets right.
    broken: list[int] = field(repr=False)
    test: str
    p_value: float  # Two-sided.
    per_label: dict[Label, dict[str, int]] = field(repr=False)  # From the one that loses most.


def check_comparable(old: Any, new: Any, names: Sequence[str] = ("old", "new")) -> None:
    ability = Regressor if isinstance(old, Regressor) else Labeller
    require(old, ability, "compare", names[0])
    require(new, ability, f"A comparison with {names[0]}", names[1])


def compare(old: Any, new: Any, texts: Iterable[str], labels: Iterable[Any]) -> Comparison:
    """What changes when `new` takes the place of `old`. Labels are matched by their text."""
    check_comparable(old, new)
    texts = as_list(texts, "texts")
    if isinstance(old, Regressor):
        return _of_regressors(old, new, texts, as_list(labels, "scores"))
    truth = read_labels(labels, len(texts))
    old_scores, before = evaluate_texts(old, texts, truth)
    new_scores, after = evaluate_texts(new, texts, truth)
    fixed, broken = map(np.flatnonzero, (after.exact > before.exact, after.exact < before.exact))
    # If the models are equally good, each text on which they differ is a toss of a coin.
    p_value = min(2 * float(bdtr(min(len(fixed), len(broken)), len(fixed) + len(broken), 0.5)), 1.0)
    counts = np.c_[truth.of_texts(fixed).counts, truth.of_texts(broken).counts, truth.counts]
    per_label = {
        truth.classes[label]: dict(zip(_COUNTS, counts[label].tolist(), strict=True))
        for label in np.argsort(counts[:, 0] - counts[:, 1], kind="stable")
    }
    indices = fixed.tolist(), broken.tolist()
    return Comparison(old_scores, new_scores, *indices, "McNemar's exact test", p_value, per_label)


def _of_regressors(old: Any, new: Any, texts: list[str], given: list[float]) -> Comparison:
    before, truth = old.predict(texts), read_scores(given, len(texts))
    gains = (before - truth) ** 2 - (new.predict(texts) - truth) ** 2
    # Gains that are all the same, as one is, have no standard error to measure them by.
    t = gains.mean() / gains.std(ddof=1) * len(gains) ** 0.5 if np.ptp(gains) else 0
    p_value = 2 * float(stdtr(len(gains) - 1, -abs(t))) if t else 1.0
    scores = RegressorScores.of(before, truth), new.evaluate(texts, given)
    indices = np.flatnonzero(gains > 0).tolist(), np.flatnonzero(gains < 0).tolist()
    return Comparison(*scores, *indices, "paired t-test of the squared errors", p_value, {})
