"""Puts the report together: the parts that both kinds of model share, and each kind's own."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from lexloom.datasets.dataset import DatasetStream
from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.language_model.model import LanguageModel
from lexloom.models.protocols import Model
from lexloom.runtime.blas import single_threaded_blas
from lexloom.viz.curves import MEASURES, plot_measure
from lexloom.viz.figures import image_source
from lexloom.viz.maps.layout import lay_out
from lexloom.viz.maps.page import map_data
from lexloom.viz.pages import render_page
from lexloom.viz.report import classifier, language_model
from lexloom.viz.report.sample import rows_of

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
) -> str:
    """A page that works offline and explains a model, and how it does on data if there is any.

    `texts` may be a stream from `stream_dataset`, whose rows the page then names by their lines.
    A language model takes `windows`, a pair of inputs and targets, in place of texts.
    """
    if not isinstance(model, TextClassifier | LanguageModel):
        raise LexloomError(f"A report needs a trained model, not {type(model).__name__}.")
    info = model.info()
    values = _findings(model, texts, labels, windows)
    history, vectors = model.history_, model.vectors
    with single_threaded_blas():
        layout = lay_out(vectors, _MAP_WORDS) if len(vectors) else None
    return render_page(
        f"report_{model.kind}.html",
        title=title or model.kind.replace("_", " ").capitalize() + " report",
        info=info,
        kept=history[model.best_epoch_ - 1] if history else None,
        curves={name: image_source(plot_measure(history, name)) for name in MEASURES if history},
        map=layout and map_data(layout),
        **values,
    )


def _findings(
    model: TextClassifier | LanguageModel, texts: Texts | None, labels: Any, windows: Windows | None
) -> dict[str, Any]:
    if texts is None and labels is not None:
        raise LexloomError("There are labels but no texts.")
    labelled = isinstance(model, TextClassifier)
    rows = None if texts is None else rows_of(texts, labels, labelled=labelled)
    if isinstance(model, TextClassifier):
        if windows is not None:
            raise LexloomError(
                "Windows are for language models. A classifier needs labelled texts."
            )
        return classifier.describe(model, rows)
    if windows is None:
        return language_model.describe(model, rows)
    if texts is not None or not isinstance(windows, tuple | list) or len(windows) != 2:
        raise LexloomError("windows is a pair, (inputs, targets), and takes the place of texts.")
    return language_model.describe_windows(model, *windows)
