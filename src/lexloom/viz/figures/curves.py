"""Loss and accuracy by epoch, for one model or several."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lexloom.errors import LexloomError
from lexloom.viz.figures import drawing
from lexloom.viz.style import INK, MUTED, RULE, colour, visible

History = Sequence[Mapping[str, Any]]


class HasHistory(Protocol):
    @property
    def history_(self) -> History: ...


Models = HasHistory | Iterable[HasHistory] | Mapping[str, HasHistory]

# Each split's prefix in a history's keys.
_SPLITS = {"training": "", "validation": "valid_"}
# More dots than this would only thicken the line.
_MAX_MARKERS = 30


def plot_curves(models: Models, *, title: str | None = None) -> Figure:
    """Draw one model's history, or overlay a list of models or a dictionary of named ones."""
    histories = _histories(models)
    names = [visible(name, 32) for name in histories]
    text = drawing.literal_text([*names, title or ""])
    splits, overlay = _splits(histories.values()), len(histories) > 1
    legend = [(split, _style(split, splits, -1 if overlay else None)) for split in splits]
    if overlay:
        legend = [(name, {"color": colour(model)}) for model, name in enumerate(names)] + legend
    top = 0.9 if title else 0.5
    bottom = 0.7 + 0.25 * np.ceil(len(legend) / drawing.LEGEND_COLUMNS)
    height = 3 + top + bottom
    figure = drawing.new_figure(10, height)
    margins = {"left": 0.07, "right": 0.97, "top": 1 - top / height, "bottom": bottom / height}
    shown, grid = measures(histories.values()), {**margins, "wspace": 0.2}
    [panels] = figure.subplots(1, len(shown), sharex=True, squeeze=False, gridspec_kw=grid)

    for axes, measure in zip(panels, shown, strict=True):
        _draw_panel(axes, list(histories.values()), measure)
    handles = [Line2D([], [], **properties) for _, properties in legend]
    drawing.add_legend(figure, handles, [name for name, _ in legend], text)
    if title:
        figure.text(margins["left"], 1 - 0.4 / height, title, size=14, color=INK, **text)
    return figure


def plot_measure(history: History, measure: str) -> Figure:
    """One panel of one model's curves, narrow enough to read on a phone."""
    figure = drawing.new_figure(4.6, 3)
    axes = figure.add_axes((0.13, 0.16, 0.84, 0.72))
    _draw_panel(axes, [history], measure)
    if axes.lines:
        figure.legend(loc="upper right", ncols=2, frameon=False, fontsize=9)
    return figure


def measures(histories: Iterable[History]) -> list[str]:
    """Those that were recorded. A regressor has no accuracy."""
    records = [record for history in histories for record in history]
    return [name for name in ("loss", "accuracy") if any(r.get(name) is not None for r in records)]


def _splits(histories: Iterable[History]) -> list[str]:
    validated = any(record.get("valid_loss") is not None for one in histories for record in one)
    return list(_SPLITS) if validated else ["training"]


def _style(split: str, splits: list[str], model: int | None) -> dict[str, Any]:
    """Colour tells models apart if there are several, and otherwise the splits."""
    dashed = len(splits) > 1 and split == "training"
    group = int(split == "training") if model is None else model
    return {"color": colour(group), "linestyle": "--" if dashed else "-"}


def _histories(models: Models) -> dict[str, History]:
    named: Mapping[Any, Any]
    if isinstance(models, Mapping):
        named = models
    elif isinstance(models, Iterable) and not isinstance(models, str):
        named = {f"model {number}": model for number, model in enumerate(models, 1)}
    else:
        named = {"The model": models}
    if not named:
        raise LexloomError("Curves need at least one model.")
    for name, model in named.items():
        if not getattr(model, "history_", None):
            raise LexloomError(f"{name} has no training history: curves need a trained model.")
    return {str(name): model.history_ for name, model in named.items()}


def _draw_panel(axes: Axes, histories: list[History], measure: str) -> None:
    splits = _splits(histories)
    for (model, history), split in product(enumerate(histories), splits):
        key = _SPLITS[split] + measure
        if points := [(one["epoch"], one[key]) for one in history if one.get(key) is not None]:
            style = _style(split, splits, model if len(histories) > 1 else None)
            style["marker"] = "o" if len(points) <= _MAX_MARKERS else ""
            axes.plot(*zip(*points, strict=True), label=split, markersize=3, linewidth=1.6, **style)
    drawing.style_axes(axes)
    axes.grid(axis="y", color=RULE)
    axes.set_title(measure.capitalize(), loc="left", size=11, color=INK)
    axes.set_xlabel("Epoch", size=9, color=MUTED)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if measure == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
