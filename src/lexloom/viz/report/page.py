"""Puts the report together from the sections that all models share, and those of each kind."""

from collections.abc import Iterable
from typing import Any, cast

from numpy.typing import ArrayLike

from lexloom.datasets.dataset import DatasetStream
from lexloom.datasets.summary import describe_skipped
from lexloom.errors import LexloomError, Option
from lexloom.kinds import KINDS
from lexloom.models.protocols import (
    Explainer,
    Exportable,
    HasVectors,
    Labeller,
    Model,
    Regressor,
    WordPredictor,
    require,
)
from lexloom.runtime.blas import single_threaded_blas
from lexloom.viz.figures.curves import measures, plot_measure
from lexloom.viz.figures.drawing import image_source
from lexloom.viz.maps.layout import lay_out, shareable_words, vectors_of
from lexloom.viz.maps.page import map_data
from lexloom.viz.pages import render_page
from lexloom.viz.report import classifier, language_model, neighbours, regressor
from lexloom.viz.report.sample import file_names, rows_of
from lexloom.wasm.modules import javascript

# Fewer than on a map of its own: t-SNE takes most of a report's time.
_MAP_WORDS = 2000

Texts = Iterable[str] | DatasetStream
Windows = tuple[ArrayLike, ArrayLike]


def report_html(
    model: Model,
    texts: Texts | None = None,
    labels: Iterable[Any] | None = None,
    *,
    title: str | None = None,
    windows: Windows | None = None,
    live: bool = False,
) -> str:
    """A page that works offline and explains a model, and how it does on data if there is any.

    `texts` may be a stream from `stream_dataset`, whose rows the page then names by their lines.
    A language model takes `windows`, a pair of inputs and targets, in place of texts.
    `live` adds a box to type in, and so puts the whole model in the page.
    """
    if getattr(model, "kind", None) not in KINDS:
        raise LexloomError(f"A report needs a trained model, not {type(model).__name__}.")
    info, noun = model.info(), KINDS[model.kind].noun
    for ability in ((Labeller, Regressor, WordPredictor), Exportable) if live else ():
        require(model, ability, Option("live", True))
    template, values = _sections(model, texts, labels, windows)
    if isinstance(texts, DatasetStream):
        values["files"] = list(file_names(texts).values())
        values["skipped"] = describe_skipped(texts.findings)
    history = info.get("history", [])
    layout = None
    if shareable_words(vectors_of(model)):
        with single_threaded_blas():
            layout = lay_out(cast(HasVectors, model), _MAP_WORDS)
    return render_page(
        template,
        title=title or f"Report on {noun}",
        model=model,
        explained=isinstance(model, Explainer),
        live=live and javascript(cast(Exportable, model)._program()),
        noun=noun,
        info=info,
        best=history[info["best_epoch"] - 1] if history else None,
        curves={name: image_source(plot_measure(history, name)) for name in measures([history])},
        map=layout and map_data(layout),
        **{"data": None, **values},
    )


def _sections(
    model: Model, texts: Texts | None, labels: Any, windows: Windows | None
) -> tuple[str, dict[str, Any]]:
    """The template that suits what the model can do, and its values."""
    if texts is None and labels is not None:
        raise LexloomError("There are labels but no texts.")
    if windows is not None:
        predictor = require(model, WordPredictor, "A report on windows")
        if texts is not None or not isinstance(windows, tuple | list) or len(windows) != 2:
            raise LexloomError("windows is a pair, (inputs, targets), in place of texts.")
        return "report_language_model.html", language_model.describe_windows(predictor, *windows)
    rows = None if texts is None else rows_of(texts, labels, model)
    if isinstance(model, Labeller):
        return "report_classifier.html", classifier.describe(model, rows)
    if isinstance(model, Regressor):
        return "report_regressor.html", regressor.describe(model, rows)
    if isinstance(model, WordPredictor):
        return "report_language_model.html", language_model.describe(model, rows)
    if rows is not None:
        raise LexloomError("This model scores no texts, so its report takes no data.")
    return "report_vectors.html", neighbours.describe(vectors_of(model))
