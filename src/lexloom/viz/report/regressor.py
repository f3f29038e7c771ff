"""What the report says about a regressor."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lexloom.datasets.dataset import Scores
from lexloom.models.protocols import Regressor
from lexloom.viz.figures.drawing import image_source
from lexloom.viz.figures.evaluation import draw_predictions
from lexloom.viz.report.sample import MOST_BYTES, MOST_ROWS, Row, take_sample
from lexloom.viz.report.shading import attributed, excerpt

_FEATURES, _MISSES = 30, 100


def describe(model: Regressor, rows: Iterable[Row] | None) -> dict[str, Any]:
    """The values of `report_regressor.html`."""
    values = {"features": [model.top_features(_FEATURES, sign) for sign in (1, -1)]}
    if rows is None:
        return values
    sample = take_sample(rows, MOST_ROWS, MOST_BYTES, model)
    places, texts, truth = zip(*sample.rows, strict=True)
    predicted, *_, has_features = model.score_texts(texts)
    worst = np.argsort(-abs(predicted - truth), kind="stable")[:_MISSES].tolist()
    shaded = (excerpt(attributed(model, texts[at], model.explain(texts[at]))) for at in worst)
    return values | {
        "data": sample,
        "scores": model.evaluate(texts, Scores(truth, zip(truth, places, strict=True))),
        "unknown": int(np.count_nonzero(~has_features)),
        "plot": image_source(draw_predictions(predicted, np.array(truth))),
        "misses": [(sample.rows[at], predicted[at], next(shaded)) for at in worst],
    }
