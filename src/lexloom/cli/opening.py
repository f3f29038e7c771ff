"""Opens the model, vectors or data that a command is given."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import lexloom
from lexloom.cli.terminal import note
from lexloom.models.protocols import Labeller, Model, Regressor

if TYPE_CHECKING:
    from lexloom.datasets.dataset import DatasetStream


def open_model(path: str, threads: int | None = None) -> Any:
    model = lexloom.load(path).set_params(threads=threads)
    if isinstance(model, Labeller) and model.floor_ > 1:
        note(f"{path} could not promise its --precision, so it gives no label without a threshold.")
    return model


def open_model_or_vectors(path: str, threads: int | None = None) -> Any:
    from lexloom.storage.loading import is_model_file

    return open_model(path, threads) if is_model_file(path) else lexloom.WordVectors.load(path)


def open_test_data(model: Model, paths: Sequence[str], reading: dict[str, Any]) -> "DatasetStream":
    """With labels if the model gives any, and from the columns that it was trained on."""
    from lexloom.datasets.dataset import stream_dataset

    usual: dict[str, Any] = {"purpose": "scored" if isinstance(model, Regressor) else "text"}
    if isinstance(model, Labeller):  # The reader does not know a model's own label tokens.
        usual["purpose"] = "auto" if model.label_tokens_ else "labelled"
    return stream_dataset(paths, preferred_columns=model.text_columns_, **usual | reading)
