"""Maps, curves and the report."""

from typing import TYPE_CHECKING

from lexloom.lazy import lazy_exports

if TYPE_CHECKING:
    from lexloom.viz.figures.curves import plot_curves
    from lexloom.viz.figures.evaluation import plot_calibration, plot_confusion
    from lexloom.viz.figures.word_map import plot_map
    from lexloom.viz.maps.layout import MapLayout, lay_out, project
    from lexloom.viz.maps.page import map_html
    from lexloom.viz.report.page import report_html
    from lexloom.viz.saving import save_curves, save_figure, save_map, save_report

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
    "MapLayout": ".maps.layout",
    "lay_out": ".maps.layout",
    "map_html": ".maps.page",
    "plot_calibration": ".figures.evaluation",
    "plot_confusion": ".figures.evaluation",
    "plot_curves": ".figures.curves",
    "plot_map": ".figures.word_map",
    "project": ".maps.layout",
    "report_html": ".report.page",
    "save_curves": ".saving",
    "save_figure": ".saving",
    "save_map": ".saving",
    "save_report": ".saving",
}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
