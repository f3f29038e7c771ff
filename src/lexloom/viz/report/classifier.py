"""What the report says about a classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lexloom.datasets.summary import counted
from lexloom.models.labelling.scores import ClassifierScores, Outcomes, evaluate_texts
from lexloom.models.protocols import Explainer, Labeller
from lexloom.text.joining import join_tokens
from lexloom.viz.confusion import confusion_of
from lexloom.viz.figures.drawing import image_source
from lexloom.viz.figures.evaluation import draw_calibration
from lexloom.viz.report.sample import Row, take_sample
from lexloom.viz.report.shading import excerpt, pieces_of, with_shares
from lexloom.viz.style import colour

_MOST_ROWS = 200_000
_MOST_BYTES = 40_000_000
# Rows times labels.
_MOST_PROBABILITIES = 50_000_000
# Finding a label's strongest features takes a pass over the whole table.
_MOST_LABELS = 200
_MOST_MISTAKES = 100


def describe(model: Labeller, rows: Iterable[Row] | None) -> dict[str, Any]:
    """The values of `report_classifier.html`."""
    values = {
        "multi_label": model.multi_label_,
        "label_count": len(model.classes_),
        "explained": isinstance(model, Explainer),
    }
    if rows is None:
        return values | {"data": None, "labels": _labels(model, None)}
    most_rows = min(_MOST_ROWS, _MOST_PROBABILITIES // len(model.classes_))
    sample = take_sample(rows, most_rows, _MOST_BYTES)
    texts, labels = sample.texts, [row.label for row in sample.rows]
    scores, outcomes = evaluate_texts(model, texts, labels)
    wrong = np.flatnonzero(~outcomes.right)
    wrong = wrong[np.argsort(-outcomes.confidence[wrong], kind="stable")].tolist()
    return values | {
        "data": sample.describe(),
        "scores": scores,
        "cautions": _cautions(scores),
        "labels": _labels(model, scores),
        "confusion": confusion_of(outcomes),
        "calibration": image_source(draw_calibration(scores.calibration)),
        "mistake_count": len(wrong),
        "mistakes": [
            _mistake(model, outcomes, at, sample.rows[at]) for at in wrong[:_MOST_MISTAKES]
        ],
    }


def _cautions(scores: ClassifierScores) -> list[str]:
    cautions = []
    if unseen := scores.unseen_labels:
        cautions.append(
            f"The data has {counted(len(unseen), 'label(s)')} that the model lacks and so never "
            f"predicts, used {counted(sum(unseen.values()), 'time(s)')} in all."
        )
    if scores.no_known_word:
        cautions.append(f"The model knows no word of {counted(scores.no_known_word, 'text(s)')}.")
    return cautions


def _labels(model: Labeller, scores: ClassifierScores | None) -> list[dict[str, Any]]:
    """Weakest first if there are scores. Of too many labels, those with the most texts stay."""
    numbers = {label: number for number, label in enumerate(model.classes_.tolist())}
    measured = scores.per_label if scores else {}
    labels = list(numbers | measured)
    labels.sort(key=lambda label: -measured[label]["support"] if label in measured else 1)
    labels = labels[:_MOST_LABELS]
    labels.sort(key=lambda label: measured[label]["f1"] if label in measured else 2)
    count = 20 if len(labels) <= 10 else 6
    return [
        {
            "name": label,
            "colour": colour(numbers.get(label, -1)),
            "scores": measured.get(label),
            "features": _features(model, label, count) if label in numbers else None,
        }
        for label in labels
    ]


def _features(model: Labeller, label: Any, count: int) -> list[tuple[str, float]]:
    if not isinstance(model, Explainer):
        return []
    return [
        (join_tokens("", name.split(" ")), evidence)
        for name, evidence in model.top_features(label, count)
        if evidence > 0
    ]


def _mistake(model: Labeller, outcomes: Outcomes, at: int, row: Row) -> dict[str, Any]:
    classes, offsets = outcomes.truth.classes, outcomes.truth.offsets
    given = outcomes.truth.ids[offsets[at] : offsets[at + 1]].tolist()
    predicted, pieces = classes[outcomes.predicted[at]], pieces_of(model, row.text)
    if isinstance(model, Explainer):
        shares = model.explain(row.text, predicted)
        # Between exclusive labels, a word that speaks for both explains nothing of the mistake.
        if not model.multi_label_ and len(given) == 1 and given[0] < len(model.classes_):
            shares += [(name, -share) for name, share in model.explain(row.text, classes[given[0]])]
        read = slice(model.info()["options"]["max_tokens"])
        pieces[read] = with_shares(pieces[read], shares)
    return {
        "place": row.place,
        "given": [classes[label] for label in given],
        "predicted": predicted,
        "confidence": float(outcomes.confidence[at]),
        "text": excerpt(pieces),
    }
