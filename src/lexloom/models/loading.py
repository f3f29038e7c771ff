"""Opens a saved model of either kind."""

import os

from lexloom.io.model_file import read_model
from lexloom.models.classifier import TextClassifier
from lexloom.models.language_model import LanguageModel
from lexloom.options import as_path


def load(path: str | os.PathLike[str]) -> LanguageModel | TextClassifier:
    """Load a model or a checkpoint. No code in the file is ever run."""
    with read_model(as_path("path", path)) as file:
        kind = file.header["info"]["kind"]
        if kind == LanguageModel.kind:
            return LanguageModel._from_file(file)
        if kind == TextClassifier.kind:
            return TextClassifier._from_file(file)
        raise ValueError(f"its kind is {kind!r}")
