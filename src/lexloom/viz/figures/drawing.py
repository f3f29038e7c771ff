"""The Matplotlib figure that every plot starts from. It never touches pyplot."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from lexloom.viz.figures.fonts import families_for
from lexloom.viz.style import MUTED, RULE

LEGEND_COLUMNS = 4
_DPI = 150
# Words stay searchable text in SVG. With a fixed salt and no date, equal figures are equal files.
_SAVE_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "lexloom"}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def ignore_missing_glyphs() -> Iterator[None]:
    """Matplotlib warns of each missing glyph at each draw. `families_for` has said it once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        yield


class NotebookFigure(Figure):
    """A Figure that shows in a notebook without pyplot, and does not repeat the font warning."""

    def draw(self, renderer: Any) -> None:
        with ignore_missing_glyphs():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def new_figure(width: float, height: float) -> NotebookFigure:
    """A white figure of that many inches."""
    figure = NotebookFigure(figsize=(width, height), dpi=_DPI, facecolor="white")
    figure.set_layout_engine("none")  # Labels are placed for these axes, which must not move.
    FigureCanvasAgg(figure)
    return figure


def render(figure: Figure, format: str) -> bytes:
    """The bytes of a `png`, `svg` or `pdf` file."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(_SAVE_SETTINGS), ignore_missing_glyphs():
        figure.savefig(buffer, format=format, metadata=_NO_DATE.get(format))
    return buffer.getvalue()


def literal_text(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that draw users' words as they are: in any script, and `$` as a dollar."""
    return {"family": families_for(texts), "parse_math": False, "usetex": False}


def add_legend(figure: Figure, handles: list[Any], names: list[str], text: dict[str, Any]) -> None:
    options: dict[str, Any] = {"loc": "lower center", "ncols": LEGEND_COLUMNS, "fontsize": 9}
    # Names go in afterwards, because Matplotlib may drop any that starts with an underscore.
    legend = figure.legend(handles, ["-"] * len(names), frameon=False, **options)
    for entry, name in zip(legend.get_texts(), names, strict=True):
        entry.set(text=name, **text)


def style_axes(axes: Axes) -> None:
    """A light frame and ticks, with the grid behind the data."""
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(RULE)
    axes.tick_params(length=0, labelsize=9, labelcolor=MUTED, pad=5)
    axes.set_axisbelow(True)


def image_source(figure: Figure) -> str:
    """For a page's `img`, which keeps the figure's styles and ids apart from the page's own."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()
