"""Compares a classifier's probabilities with the true labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import choose
from lexloom.models.labelling.labels import Label, Labels, read_labels
from lexloom.models.labelling.thresholds import CoverageCurve, coverage_curve
from lexloom.models.protocols import Labeller
from lexloom.options import Rule
from lexloom.runtime.threads import spans
from lexloom.text.inputs import as_list, check_texts

_BLOCK_PROBABILITIES = 2**22  # Held at once.
_BINS = 15
_CONFUSED_PAIRS = 10
_EPSILON = 1e-15  # Keeps the log loss finite.


@dataclass(frozen=True)
class ClassifierScores:
    """With several labels a text, `accuracy` is the share of texts whose whole set is right."""

    examples: int
    accuracy: float
    precision_at_1: float  # Over the texts that have a label.
    answered: float  # The share of texts that `predict` gives a label.
    micro_precision: float  # The share of those labels that are right.
    macro_f1: float
    micro_f1: float
    log_loss: float  # Over the labels that the model has.
    calibration_error: float  # Mean gap between confidence and being right, over 15 bins.
    unseen_labels: dict[Label, int]  # Which the model lacks, and so always gets wrong.
    no_known_word: int
    multi_label_data: bool  # Whether any text is given several labels.
    precision: float | None  # The target.
    label: Label | None  # If the target is for this label's probability alone.
    threshold: float | None  # None if no threshold gives the target. The coverage is then 0.
    coverage: float | None
    per_label: dict[Label, dict[str, Any]] = field(repr=False)
    most_confused: list[dict[str, Any]] = field(repr=False)
    calibration: list[dict[str, Any]] = field(repr=False)


class Outcomes(NamedTuple):
    """Each text's result. Labels are places in `truth.classes`: the model's, then others."""

    truth: Labels
    predicted: np.ndarray  # The likeliest label.
    confidence: np.ndarray  # Its probability.
    has_features: np.ndarray
    right: np.ndarray  # Whether the likeliest label is among those given.
    exact: np.ndarray  # Whether `predict` gives all those labels and no other.

    def curve(self) -> CoverageCurve:
        """Precision against coverage. A text whose label the model lacks is a wrong answer."""
        return coverage_curve(self.confidence, self.right, self.has_features)


def evaluate_texts(
    model: Labeller, texts: Iterable[str], labels: Any, precision: Any = None, label: Any = None
) -> tuple[ClassifierScores, Outcomes]:
    """The scores and each text's outcome, from one pass over the texts."""
    known, texts = len(model.classes_), as_list(texts, "texts")
    check_texts(texts)
    if precision is not None:
        precision = Rule(float, 0, 1).check("precision", precision)
    elif label is not None:
        raise LexloomError(
            Option("label"), " gets a threshold, so it needs ", Option("precision"), "."
        )
    column = None if label is None else model.label_index(label)
    if not texts:
        raise LexloomError("There is nothing to evaluate: the data is empty.")
    truth = read_labels(labels, len(texts)).matched_to(model.classes_.tolist())
    size, sizes = len(truth.classes), np.diff(truth.offsets)
    predicted, hits = np.zeros((2, size), int)
    columns, start, loss, scored, unknown, answered = [], 0, 0.0, 0, 0, 0
    for first, last in spans(len(texts), _BLOCK_PROBABILITIES // known):
        for predictions in model.map_verdicts(texts[first:last], lambda predictions: predictions):
            probabilities, stop = predictions.probabilities, start + len(predictions.has_features)
            given, chosen = truth.matrix(start, stop, known), choose(model, predictions)
            predicted[:known] += chosen.sum(axis=0)
            answered += int(chosen.any(axis=1).sum())
            hits[:known] += (chosen & given).sum(axis=0)
            top, rows = probabilities.argmax(axis=1), np.arange(stop - start)
            exact = (chosen == given).all(axis=1) & (given.sum(axis=1) == sizes[start:stop])
            confidence, right = probabilities[rows, top], given[rows, top]
            cells = rows, top if column is None else column
            asked = probabilities[cells], given[cells]
            columns.append((top, confidence, predictions.has_features, right, exact, *asked))
            losses = log_losses(probabilities, given, model.multi_label_)
            loss, scored = loss + float(losses.sum()), scored + len(losses)
            start, unknown = stop, unknown + int((predictions.known_words == 0).sum())
    *results, asked_confidence, asked_right = map(np.concatenate, zip(*columns, strict=True))
    outcomes = Outcomes(truth, *results)

    support = np.bincount(truth.ids, minlength=size)
    f1, classes = 2 * hits / np.maximum(support + predicted, 1), truth.classes
    present, bins = np.flatnonzero(support + predicted).tolist(), _calibration_bins(outcomes)
    gaps = (abs(one["confidence"] - one["accuracy"]) * one["count"] for one in bins)
    threshold = coverage = None
    if precision is not None:
        curve = coverage_curve(asked_confidence, asked_right, outcomes.has_features)
        threshold, coverage = curve.point_for(precision)
    scores = ClassifierScores(
        examples=len(texts),
        accuracy=float(outcomes.exact.mean()),
        precision_at_1=float(outcomes.right.sum() / max(np.count_nonzero(sizes), 1)),
        answered=answered / len(texts),
        micro_precision=float(hits.sum() / max(predicted.sum(), 1)),
        macro_f1=float(f1[present].mean()) if present else 1.0,
        micro_f1=float(2 * hits.sum() / (support.sum() + predicted.sum())) if present else 1.0,
        log_loss=loss / max(scored, 1),
        calibration_error=sum(gaps) / len(texts),
        unseen_labels={classes[label]: int(support[label]) for label in range(known, size)},
        no_known_word=unknown,
        multi_label_data=bool(sizes.max() > 1),
        precision=precision,
        label=None if column is None else classes[column],
        threshold=threshold,
        coverage=coverage,
        per_label={
            classes[label]: {
                "precision": float(hits[label] / max(predicted[label], 1)),
                "recall": float(hits[label] / max(support[label], 1)),
                "f1": float(f1[label]),
                "support": int(support[label]),
            }
            for label in present
        },
        most_confused=_most_confused(outcomes),
        calibration=bins,
    )
    return scores, outcomes


def log_losses(probabilities: np.ndarray, given: np.ndarray, multi_label: bool) -> np.ndarray:
    """One for each text or, where labels exclude each other, for each true cell of `given`."""
    if not multi_label:
        return -np.log(np.maximum(probabilities[given], _EPSILON), dtype=float)
    likelihoods = np.where(given, probabilities, 1 - probabilities)
    return -np.log(np.maximum(likelihoods, _EPSILON)).sum(axis=1, dtype=float)


def _calibration_bins(outcomes: Outcomes) -> list[dict[str, Any]]:
    confidence = outcomes.confidence.astype(float)
    place = np.clip(np.ceil(confidence * _BINS).astype(int) - 1, 0, _BINS - 1)
    sums = (np.bincount(place, values).tolist() for values in (None, confidence, outcomes.right))
    return [
        {"confidence": claimed / count, "accuracy": right / count, "count": count}
        for count, claimed, right in zip(*sums, strict=True)
        if count
    ]


def _most_confused(outcomes: Outcomes) -> list[dict[str, Any]]:
    truth, owners = outcomes.truth, outcomes.truth.owners
    wrong = ~outcomes.right[owners]
    pairs = zip(truth.ids[wrong].tolist(), outcomes.predicted[owners][wrong].tolist(), strict=True)
    return [
        {"label": truth.classes[label], "predicted": truth.classes[other], "count": count}
        for (label, other), count in Counter(pairs).most_common(_CONFUSED_PAIRS)
    ]
