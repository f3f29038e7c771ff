"""What the report says about a classifier."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from lexloom.models.labelling.scores import Outcomes, evaluate_texts
from lexloom.models.labelling.thresholds import CoverageCurve, rounded_down
from lexloom.models.protocols import Explainer, Labeller
from lexloom.text.joining import join_tokens
from lexloom.viz.confusion import confusion_of
from lexloom.viz.figures.drawing import image_source
from lexloom.viz.figures.evaluation import draw_calibration, draw_coverage
from lexloom.viz.report.sample import MOST_BYTES, MOST_ROWS, Row, take_sample
from lexloom.viz.report.shading import attributed, excerpt, pieces_of
from lexloom.viz.style import colour

# Rows times labels.
_MOST_PROBABILITIES = 50_000_000
# Finding a label's strongest features takes a pass over the whole table.
_EXPLAINED_LABELS = 200
_SHADED_MISTAKES = 100
# A page with more labels or mistakes, or more characters of mistakes, is slow to open.
_MOST_LISTED = 5000
_MOST_LISTED_CHARACTERS = 8_000_000
_PRECISIONS = (0.9, 0.95, 0.99)


def describe(model: Labeller, rows: Iterable[Row] | None) -> dict[str, Any]:
    """The values of `report_classifier.html`."""
    if rows is None:
        return {"labels": _labels(model, {}, {})}
    most_rows = min(MOST_ROWS, _MOST_PROBABILITIES // len(model.classes_))
    sample = take_sample(rows, most_rows, MOST_BYTES, model)
    texts, labels = [row.text for row in sample.rows], [row.label for row in sample.rows]
    scores, outcomes = evaluate_texts(model, texts, labels)
    wrong = np.flatnonzero(~outcomes.right & ~outcomes.exact)
    wrong = wrong[np.argsort(-outcomes.confidence[wrong], kind="stable")].tolist()
    lengths = accumulate(len(texts[at]) for at in wrong[:_MOST_LISTED])
    listed = wrong[: sum(length <= _MOST_LISTED_CHARACTERS for length in lengths)]
    curve = outcomes.curve()
    return {
        "data": sample,
        "scores": scores,
        "labels": _labels(model, scores.per_label, _taken_for(outcomes)),
        "confusion": confusion_of(outcomes),
        "calibration": image_source(draw_calibration(scores.calibration)),
        "coverage": image_source(draw_coverage(curve)) if outcomes.has_features.any() else None,
        "thresholds": [_threshold(curve, precision) for precision in _PRECISIONS],
        "mistake_count": len(wrong),
        "mistakes": [
            _mistake(model, outcomes, at, sample.rows[at], shaded=rank < _SHADED_MISTAKES)
            for rank, at in enumerate(listed)
        ],
    }


def _threshold(curve: CoverageCurve, precision: float) -> tuple[float, float | None, float]:
    """The precision, its threshold and its coverage, as `eval --precision` gives them."""
    threshold, coverage = curve.point_for(precision)
    return precision, None if threshold is None else rounded_down(threshold), coverage


def _labels(
    model: Labeller, measured: dict[Any, dict[str, Any]], taken_for: dict[Any, Counter[Any]]
) -> list[dict[str, Any]]:
    """The commonest labels, which get their features, and then the rest. Each part is by F1."""
    numbers = {label: number for number, label in enumerate(model.classes_.tolist())}
    labels = list(numbers | measured)
    support = {label: scores["support"] for label, scores in measured.items()}
    labels.sort(key=lambda label: -support.get(label, -1))
    labels, common = labels[:_MOST_LISTED], set(labels[:_EXPLAINED_LABELS])
    labels.sort(key=lambda label: measured[label]["f1"] if support.get(label) else np.inf)
    labels.sort(key=lambda label: label not in common)
    explained, count = common & numbers.keys(), 20 if len(labels) <= 10 else 6
    return [
        {
            "name": label,
            "colour": colour(numbers.get(label, -1)),
            "known": label in numbers,
            "common": label in common,
            "scores": measured.get(label),
            "taken_for": taken_for[label].most_common(2) if label in taken_for else [],
            "features": _features(model, label, count) if label in explained else [],
        }
        for label in labels
    ]


def _taken_for(outcomes: Outcomes) -> dict[Any, Counter[Any]]:
    """For each label, what the model predicts for those of its texts that it gets wrong."""
    truth, taken_for = outcomes.truth, defaultdict[Any, Counter[Any]](Counter)
    wrong = ~outcomes.right[truth.owners]
    for given, text in zip(truth.ids[wrong], truth.owners[wrong], strict=True):
        taken_for[truth.classes[given]][truth.classes[outcomes.predicted[text]]] += 1
    return taken_for


def _features(model: Labeller, label: Any, count: int) -> list[tuple[str, float]]:
    features = model.top_features(label, count) if isinstance(model, Explainer) else []
    return [(join_tokens("", name.split(" ")), weight) for name, weight in features if weight > 0]


def _mistake(
    model: Labeller, outcomes: Outcomes, at: int, row: Row, shaded: bool
) -> dict[str, Any]:
    classes, offsets = outcomes.truth.classes, outcomes.truth.offsets
    given = [classes[label] for label in outcomes.truth.ids[offsets[at] : offsets[at + 1]]]
    predicted = classes[outcomes.predicted[at]]
    return {
        "place": row.place,
        "given": given,
        "predicted": predicted,
        "confidence": float(outcomes.confidence[at]),
        "text": " ".join(row.text.split()),
        "shaded": _shaded(model, row.text, predicted, given) if shaded else None,
    }


def _shaded(model: Labeller, text: str, predicted: Any, given: list[Any]) -> dict[str, Any]:
    if not isinstance(model, Explainer):
        return excerpt(pieces_of(model, text))
    attributions = model.explain(text, predicted)
    # Between exclusive labels, only the difference of two logits explains the mistake.
    if not model.multi_label_ and len(given) == 1 and given[0] in model.classes_.tolist():
        attributions += [(name, -value) for name, value in model.explain(text, given[0])]
    return excerpt(attributed(model, text, attributions))
