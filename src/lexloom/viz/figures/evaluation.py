"""A classifier's confusion matrix, calibration and coverage, and a regressor's predictions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lexloom.models.labelling.scores import evaluate_texts
from lexloom.models.labelling.thresholds import CoverageCurve
from lexloom.models.protocols import Labeller, require
from lexloom.viz.confusion import confusion_of
from lexloom.viz.figures.drawing import literal_text, new_figure, style_axes
from lexloom.viz.style import INK, MUTED, RIGHT, RULE, WRONG

_LONGEST_LABEL = 32
_INCHES_PER_LETTER = 0.075
_CURVE_POINTS = 200
_DENSITY = LinearSegmentedColormap.from_list("density", ["#c7d8f1", RIGHT])


def plot_confusion(model: Labeller, texts: Iterable[str], labels: Iterable[Any]) -> Figure:
    """Given labels down, the model's likeliest across, and confused labels next to each other."""
    _, outcomes = evaluate_texts(require(model, Labeller, "plot_confusion"), texts, labels)
    confusion = confusion_of(outcomes)
    columns = confusion.short_names(_LONGEST_LABEL)
    names = columns[: len(confusion.labels)]
    text = literal_text(names)
    cell = float(np.clip(5 / len(names), 0.17, 1))
    margin = 0.7 + _INCHES_PER_LETTER * max(map(len, columns))
    side = margin + cell * len(columns) + 0.3
    figure = new_figure(side, side)
    start, extent = margin / side, cell * len(columns) / side
    axes = figure.add_axes((start, start, extent, extent))

    shades = confusion.shades
    colours = np.where(confusion.right[..., None], to_rgb(RIGHT), to_rgb(WRONG))
    axes.imshow(1 - shades[..., None] * (1 - colours), interpolation="none")
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(32 * cell, 11)}
    for row, column in np.argwhere(confusion.counts).tolist():
        ink = "white" if shades[row, column] > 0.7 else INK
        axes.text(column, row, str(confusion.counts[row, column]), color=ink, **style)
    axes.set_xticks(range(len(columns)), columns, rotation=90, **text)
    axes.set_yticks(range(len(names)), names, **text)
    axes.tick_params(length=0, labelsize=8, labelcolor=INK)
    axes.spines[:].set_color(RULE)
    axes.set_xlabel("Predicted", size=9, color=MUTED)
    axes.set_ylabel("Given", size=9, color=MUTED)
    return figure


def plot_calibration(model: Labeller, texts: Iterable[str], labels: Iterable[Any]) -> Figure:
    """How often the likeliest label is right, against the probability that the model gave it."""
    scores = require(model, Labeller, "plot_calibration").evaluate(texts, labels)
    return draw_calibration(scores.calibration)


def draw_calibration(bins: list[dict[str, Any]]) -> Figure:
    """`bins` is the `calibration` of an evaluation. A dot's area follows its number of texts."""
    confidence, accuracy, count = (
        np.array([one[key] for one in bins]) for key in ("confidence", "accuracy", "count")
    )
    figure, axes = _percent_axes("Confidence", "Right")
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    axes.plot(confidence, accuracy, color=RIGHT, linewidth=1, alpha=0.4)
    sizes = 8 + 200 * count / count.max()
    axes.scatter(confidence, accuracy, sizes, RIGHT, edgecolors="white", zorder=3, clip_on=False)
    axes.set_ylim(0, 1)
    return figure


def draw_coverage(curve: CoverageCurve) -> Figure:
    """Precision against coverage, as the threshold falls."""
    figure, axes = _percent_axes("Texts answered", "Right answers")
    # The first few answers swing between right and wrong, and would set the scale.
    shown = np.unique(curve.coverage.searchsorted(np.linspace(0.02, 1, _CURVE_POINTS)))
    shown = np.minimum(shown, len(curve.coverage) - 1)
    axes.plot(curve.coverage[shown], curve.precision[shown], color=RIGHT, linewidth=1.6)
    axes.set_ylim(max(min(curve.precision[shown].min() - 0.02, 0.95), 0), 1.002)
    return figure


def draw_predictions(predicted: np.ndarray, truth: np.ndarray) -> Figure:
    """The texts' density, and the mean given score in each tenth of the predictions."""
    figure, axes = _axes("Predicted", "Given")
    axes.hexbin(predicted, truth, gridsize=(40, 16), bins="log", cmap=_DENSITY, linewidths=0)
    tenths = np.array_split(np.argsort(predicted, kind="stable"), min(10, len(truth)))
    means = ([values[tenth].mean() for tenth in tenths] for values in (predicted, truth))
    axes.plot(*means, color=WRONG, linewidth=1.2, marker="o", markersize=3)
    axes.plot(*2 * [[predicted.min(), predicted.max()]], color=INK, linewidth=0.8, linestyle="--")
    return figure


def _axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = new_figure(4.6, 3.3)
    axes = figure.add_axes((0.17, 0.15, 0.78, 0.8))
    style_axes(axes)
    axes.grid(color=RULE)
    axes.set_xlabel(x_label, size=9, color=MUTED)
    axes.set_ylabel(y_label, size=9, color=MUTED)
    return figure, axes


def _percent_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = _axes(x_label, y_label)
    axes.set_xlim(0, 1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes
