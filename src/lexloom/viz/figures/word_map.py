"""The map of words as a Matplotlib figure."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from lexloom.viz.figures import drawing
from lexloom.viz.figures.placement import ADJACENT, DOT_RADIUS, place_labels, spread_dots
from lexloom.viz.maps.layout import MapLayout, Mappable, WordChoice, lay_out, vectors_of
from lexloom.viz.style import DISTINCT_COLOURS, INK, MUTED, RULE, colour, visible

DEFAULT_WORDS = 250
# The strongest words on a label axis crowd into two bands, so fewer of them fit.
DEFAULT_WORDS_ON_AXIS = 100

_FONT_SIZE = 9
# Points kept clear across and above a label, which also absorb differences between file formats.
_PADDING = np.array([3.0, 1.0])
_LONGEST_LABEL = 30
# The page grows with the words, so that type stays one size. Past this, words are only dots.
_MAX_LABELS = 2000
_SQUARE_INCHES_PER_WORD = 0.42
_ASPECT = 1.4


def plot_map(
    source: Mappable, words: WordChoice | None = None, *, title: str | None = None, seed: int = 0
) -> Figure:
    """Draw a model's or a table's words, with no label over another.

    `words` is a list of words, or how many to take: the commonest, or each label's strongest.
    """
    vectors = vectors_of(source)
    if words is None:
        words = DEFAULT_WORDS if vectors.dim > 1 else DEFAULT_WORDS_ON_AXIS
    layout = lay_out(source, words, seed=seed)
    names = [visible(word, _LONGEST_LABEL) for word in layout.words[:_MAX_LABELS]]
    labels = [visible(label, _LONGEST_LABEL) for label in layout.labels]
    text = drawing.literal_text([*names, *labels, title or ""])
    listed = labels if not layout.on_axis and len(labels) <= DISTINCT_COLOURS else []

    area = len(names) * _SQUARE_INCHES_PER_WORD * (2 if layout.on_axis else 1)
    height = max(np.sqrt(area / _ASPECT), 5)
    width = max(_ASPECT * height, 10 if listed else 8)
    top = 0.8 if title else 0.5
    bottom = 0.55 if layout.on_axis else 0.2 + 0.25 * np.ceil(len(listed) / drawing.LEGEND_COLUMNS)
    figure = drawing.new_figure(width, height)
    axes = figure.add_axes(
        (0.25 / width, bottom / height, 1 - 0.5 / width, 1 - (top + bottom) / height)
    )
    if title:
        figure.text(0.3 / width, 1 - 0.4 / height, title, size=14, color=INK, **text)
    figure.text(0.3 / width, 1 - (top - 0.15) / height, layout.caption, size=9, color=MUTED)

    colours = np.array([colour(group) for group in layout.groups.tolist()])
    x, y = layout.coordinates.T
    axes.scatter(x, y, s=(2 * DOT_RADIUS) ** 2, c=colours, linewidths=0, alpha=0.8)
    axes.margins(0.07, 0.05)
    if layout.on_axis:
        _draw_label_axis(axes, labels, text)
    else:
        axes.set_axis_off()
    if listed:
        dots = [Line2D([], [], marker="o", ls="", color=colour(n)) for n in range(len(listed))]
        drawing.add_legend(figure, dots, listed, text)

    unlabelled = len(layout.words) - _draw_words(figure, axes, layout, names, colours, text)
    if unlabelled:
        warnings.warn(
            f"{unlabelled:,} of {len(layout.words):,} words have no room for a label and are drawn "
            "as dots. Ask for fewer words, or for an HTML map, which can zoom.",
            stacklevel=2,
        )
    return figure


def _draw_label_axis(axes: Axes, labels: list[str], text: dict[str, Any]) -> None:
    drawing.style_axes(axes)
    axes.set_yticks([])
    axes.axvline(0, color=RULE, linewidth=1, zorder=0)
    if labels:
        axes.set_xticks([])  # Few readers could use log odds.
        ends = ((0, "left", f"← favours {labels[0]}"), (1, "right", f"favours {labels[1]} →"))
        for side, align, phrase in ends:
            where: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
            style = {"ha": align, "size": 11, "color": colour(side), **text}
            axes.annotate(phrase, (side, 0), (0, -22), **where, **style)


def _draw_words(
    figure: Figure,
    axes: Axes,
    layout: MapLayout,
    names: list[str],
    colours: np.ndarray,
    text: dict[str, Any],
) -> int:
    """Gives the number of words that found room."""
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # Labels must not move the limits.
    to_points = axes.transData + figure.dpi_scale_trans.inverted() + Affine2D().scale(72)
    to_data = to_points.inverted()
    drawn = [
        axes.text(0, 0, name, size=_FONT_SIZE, color=ink, ha="center", va="center", **text)
        for name, ink in zip(names, colours, strict=False)
    ]
    scale = 72 / figure.dpi
    with drawing.ignore_missing_glyphs():
        sizes = np.array([label.get_window_extent().size for label in drawn]) * scale + _PADDING
    dots = to_points.transform(layout.coordinates[: len(names)].astype(np.float64))
    frame = np.array(axes.bbox.extents) * scale
    if not layout.on_axis and len(names) == len(layout.words):  # On an axis, places are exact.
        dots = spread_dots(dots, sizes, frame)
        axes.collections[0].set_offsets(to_data.transform(dots))
    boxes = place_labels(dots, sizes, frame)

    placed = ~np.isnan(boxes[:, 0])
    centres = to_data.transform((boxes[:, :2] + boxes[:, 2:]) / 2)
    for label, centre, has_room in zip(drawn, centres, placed, strict=True):
        if has_room:
            label.set_position(centre)
        else:
            label.remove()

    nearest = np.clip(dots, boxes[:, :2], boxes[:, 2:])
    far = np.flatnonzero(np.linalg.norm(nearest - dots, axis=1) > ADJACENT + 0.1)
    lines = [to_data.transform([dots[row], nearest[row]]) for row in far]
    axes.add_collection(LineCollection(lines, colors=colours[far], linewidths=0.5, alpha=0.4))
    return int(placed.sum())
