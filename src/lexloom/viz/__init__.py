"""Maps, curves and the report."""

from typing import TYPE_CHECKING

from lexloom.lazy import lazy_exports

if TYPE_CHECKING:
    from lexloom.viz.figures.curves import plot_curves as plot_curves
    from lexloom.viz.figures.evaluation import plot_calibration as plot_calibration
    from lexloom.viz.figures.evaluation import plot_confusion as plot_confusion
    from lexloom.viz.figures.word_map import plot_map as plot_map
    from lexloom.viz.maps.layout import MapLayout as MapLayout
    from lexloom.viz.maps.layout import lay_out as lay_out
    from lexloom.viz.maps.layout import project as project
    from lexloom.viz.maps.page import map_html as map_html
    from lexloom.viz.report.page import report_html as report_html
    from lexloom.viz.saving import save_curves as save_curves
    from lexloom.viz.saving import save_figure as save_figure
    from lexloom.viz.saving import save_map as save_map
    from lexloom.viz.saving import save_report as save_report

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
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
