"""The interactive map: the data that its script draws, and the page that holds it alone."""

from typing import Any

import numpy as np

from lexloom.viz.maps.layout import MapLayout, Mappable, WordChoice, lay_out
from lexloom.viz.pages import render_page
from lexloom.viz.style import colour, visible

DEFAULT_WORDS = 3000

_NEIGHBOURS = 10


def map_html(
    source: Mappable, words: WordChoice | None = None, *, title: str | None = None, seed: int = 0
) -> str:
    """A page that works offline, with zoom, search and a word's nearest neighbours on click."""
    data = map_data(lay_out(source, DEFAULT_WORDS if words is None else words, seed=seed))
    return render_page("map_page.html", title=title or "Word map", map=data)


def map_data(layout: MapLayout) -> dict[str, Any]:
    """The argument of the `word_map` macro in `word_map.html`."""
    neighbours, similarities = layout.vectors.neighbours(_NEIGHBOURS)
    low, span = layout.coordinates.min(axis=0), np.ptp(layout.coordinates, axis=0)

    def unit(points: np.ndarray) -> np.ndarray:
        """Onto the unit square, and into its middle where all the words agree."""
        return np.where(span > 0, (points - low) / np.where(span > 0, span, 1), 0.5)

    x, y = _rounded(unit(layout.coordinates).T, 5)
    labels = [visible(label) for label in layout.labels]
    # Two labels, or a few with a weight for each, give a vector no room for a word's meaning.
    by_weight = len(labels) == 2 or bool(labels and layout.vectors.metric == "distance")
    groups = max(len(labels), int(layout.groups.max()) + 1)
    return {
        "caption": layout.caption,
        "words": [visible(word) for word in layout.words],
        "x": x,
        "y": y,
        "groups": layout.groups.tolist(),
        "colours": [colour(group) for group in range(groups)],
        "labels": labels,
        "zero": float(unit(np.zeros(2))[0]) if layout.on_axis else None,
        "neighbours": neighbours.tolist(),
        "similarities": None if by_weight else _rounded(similarities, 2),
        "probabilities": _rounded(layout.probabilities, 3),
    }


def _rounded(values: np.ndarray | None, digits: int) -> Any:
    # A float32 would print with all the digits of its nearest float64.
    return None if values is None else values.astype(np.float64).round(digits).tolist()
