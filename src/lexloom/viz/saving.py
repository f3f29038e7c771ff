"""Writes maps, curves, figures and reports to files, in the format that the extension names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lexloom import viz  # Which imports Matplotlib or Jinja only once it is needed.
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write, check_output, is_stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lexloom.models.protocols import Model
    from lexloom.viz.figures.curves import Models
    from lexloom.viz.maps.layout import Mappable, WordChoice
    from lexloom.viz.report.page import Texts, Windows

_FIGURE_FORMATS = ("png", "svg", "pdf")


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a `.png`, `.svg` or `.pdf` file."""
    from lexloom.viz.figures.drawing import render

    _write(path, render(figure, _format_of(path, _FIGURE_FORMATS)))


def save_curves(
    models: "Models", path: str | os.PathLike[str], *, title: str | None = None
) -> None:
    """Write the figure of `plot_curves`."""
    save_figure(viz.plot_curves(models, title=title), path)


def save_map(
    source: "Mappable",
    path: str | os.PathLike[str],
    words: "WordChoice | None" = None,
    *,
    title: str | None = None,
    seed: int = 0,
) -> None:
    """Write the figure of `plot_map` or, to an `.html` file, the page of `map_html`."""
    if _format_of(path, (*_FIGURE_FORMATS, "html")) == "html":
        _write(path, viz.map_html(source, words, title=title, seed=seed))
    else:
        save_figure(viz.plot_map(source, words, title=title, seed=seed), path)


def save_report(
    model: "Model",
    path: str | os.PathLike[str],
    texts: "Texts | None" = None,
    labels: Iterable[Any] | None = None,
    *,
    title: str | None = None,
    windows: "Windows | None" = None,
    live: bool = False,
) -> None:
    """Write the page of `report_html` to an `.html` file."""
    if not is_stream(path):
        _format_of(path, ("html", "htm"))
    check_output(path)
    _write(path, viz.report_html(model, texts, labels, title=title, windows=windows, live=live))


def _format_of(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    format = Path(path).suffix[1:].lower()
    if format not in formats:
        choices = ", ".join(f".{name}" for name in formats)
        raise LexloomError(
            f"Cannot tell the format of {path}: its name must end in one of {choices}."
        )
    return format


def _write(path: str | os.PathLike[str], content: bytes | str) -> None:
    with atomic_write(path) as file:
        file.write(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
