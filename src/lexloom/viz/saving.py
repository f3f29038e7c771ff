"""Writes maps, curves and figures to files, in the format that the extension names."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lexloom.errors import LexloomError
from lexloom.io.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lexloom.viz.curves import Models
    from lexloom.viz.layout import Source, WordChoice

_FIGURE_FORMATS = ("png", "svg", "pdf")


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a `.png`, `.svg` or `.pdf` file."""
    from lexloom.viz.figures import render

    _write(path, render(figure, _format_of(path, _FIGURE_FORMATS)))


def save_curves(
    models: "Models", path: str | os.PathLike[str], *, title: str | None = None
) -> None:
    """Write the figure of `plot_curves`."""
    from lexloom.viz.curves import plot_curves

    save_figure(plot_curves(models, title=title), path)


def save_map(
    source: "Source",
    path: str | os.PathLike[str],
    words: "WordChoice | None" = None,
    *,
    title: str | None = None,
    seed: int = 0,
) -> None:
    """Write the figure of `plot_map` or, to an `.html` file, the page of `map_html`."""
    if _format_of(path, (*_FIGURE_FORMATS, "html")) == "html":
        from lexloom.viz.map_page import map_html

        _write(
            path, map_html(source, words, title=title, seed=seed).encode(errors="backslashreplace")
        )
    else:
        from lexloom.viz.static_map import plot_map

        save_figure(plot_map(source, words, title=title, seed=seed), path)


def _format_of(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    format = Path(path).suffix[1:].lower()
    if format not in formats:
        choices = ", ".join(f".{name}" for name in formats)
        raise LexloomError(
            f"Cannot tell the format of {path}: its name must end in one of {choices}."
        )
    return format


def _write(path: str | os.PathLike[str], content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
