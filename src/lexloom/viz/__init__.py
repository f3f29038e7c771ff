"""Maps, curves and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexloom.viz.curves import plot_curves
    from lexloom.viz.evaluation import plot_calibration, plot_confusion
    from lexloom.viz.layout import MapLayout, lay_out, project
    from lexloom.viz.map_page import map_html
    from lexloom.viz.report.page import report_html
    from lexloom.viz.saving import save_curves, save_figure, save_map, save_report
    from lexloom.viz.static_map import plot_map

__all__ = [
    "MapLayout",
    "lay_out",
    "map_html",
    "plot_calibration",
    "plot_confusion",
    "plot_curves",
    "plot_map",
    "project",
    "report_html",
    "save_curves",
    "save_figure",
    "save_map",
    "save_report",
]

# Imported on first use: an HTML map needs no Matplotlib, and a figure needs no Jinja.
_MODULES = {
    "MapLayout": "layout",
    "lay_out": "layout",
    "map_html": "map_page",
    "plot_calibration": "evaluation",
    "plot_confusion": "evaluation",
    "plot_curves": "curves",
    "plot_map": "static_map",
    "project": "layout",
    "report_html": "report.page",
    "save_curves": "saving",
    "save_figure": "saving",
    "save_map": "saving",
    "save_report": "saving",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
