"""Tells the user what a good-looking accuracy can hide."""

import logging

import numpy as np

from lexloom.models.bag.defaults import BEYOND_CHANCE
from lexloom.models.classifier.learning.splits import FEW_RARE
from lexloom.models.classifier.learning.validation import ValidationScores
from lexloom.models.labelling.labels import Labels, listing

_log = logging.getLogger("lexloom")
_ENOUGH_TEXTS = 3  # Validation texts of a label. Fewer may all be missed by chance.


def warn_of_weaknesses(scores: ValidationScores, labels: Labels) -> None:
    if np.count_nonzero(scores.given) > 1 and not _beats_guessing(scores):
        commonest = scores.given.argmax()
        name = [*(f"the label {label!r}" for label in labels.classes), "no label"][commonest]
        _log.warning(
            f"Validation accuracy is {scores.accuracy:.1%}, which is no better than guessing may "
            f"get: {scores.given[commonest] / scores.texts:.1%} of those texts have "
            f"{name}. Check that the text and label columns are the "
            "right ones, or add examples."
        )
    # Where rare labels are few, validation has had some of each that could spare any.
    fewest = np.where(labels.rare, int(labels.rare.sum() > FEW_RARE), _ENOUGH_TEXTS)
    tested = scores.given[:-1] >= fewest
    if len(missed := np.flatnonzero(tested & (scores.predicted[:-1] == 0))):
        missed = missed[np.argsort(-scores.given[missed], kind="stable")]
        names = listing([labels.classes[label] for label in missed.tolist()])
        remedy = (
            "predict with a lower threshold"
            if labels.multi_label
            else 'train with --class-weight balanced (in Python, class_weight="balanced")'
        )
        _log.warning(
            f"In validation the model never predicted {len(missed):,} of its "
            f"{len(labels.classes):,} labels ({names}). Add examples of them, or {remedy}."
        )


def _beats_guessing(scores: ValidationScores) -> bool:
    """Whether its answers are right more often than they would be shuffled, by Cohen's kappa."""
    texts = max(scores.texts, 1)
    answers, given = scores.likeliest / texts, scores.given / texts
    chance = answers @ given
    variance = max(chance + chance**2 - (answers * given) @ (answers + given), 0) / texts
    return bool(scores.accuracy > chance + BEYOND_CHANCE * variance**0.5 + 1e-9)
