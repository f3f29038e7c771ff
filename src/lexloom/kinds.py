"""The kinds of model. Each has a line in this table, and a folder of its name under `models/`."""

from importlib import import_module
from typing import Any, NamedTuple


class Kind(NamedTuple):
    name: str  # As a model file and `info` give it.
    class_name: str  # Of the class in the folder's `model.py`. Its options add "Options".
    noun: str
    command: str | None = None  # What follows `lexloom train`, unless the kind only predicts.
    signature: bytes | None = None  # How its files begin, unless they are lexloom's own.

    @property
    def module(self) -> str:
        return f"lexloom.models.{self.name}.model"

    def model_class(self) -> Any:
        return getattr(import_module(self.module), self.class_name)

    def options_class(self) -> Any:
        """Unlike the model's class, this loads neither NumPy nor Numba."""
        options = import_module(f"lexloom.models.{self.name}.options")
        return getattr(options, f"{self.class_name}Options")


KINDS = {
    kind.name: kind
    for kind in [
        Kind("language_model", "LanguageModel", "a language model", command="lm"),
        Kind("classifier", "TextClassifier", "a classifier", command="classifier"),
        Kind("regressor", "TextRegressor", "a regressor", command="regressor"),
        Kind("embedder", "TextEmbedder", "an embedder", command="vectors"),
        Kind("fasttext", "FastTextModel", "a fastText model", signature=b"\xba\x16\x4f\x2f"),
    ]
}
