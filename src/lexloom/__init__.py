"""Word embeddings from your own text, through a language model or a classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lexloom.errors import LexloomError

if TYPE_CHECKING:
    from lexloom.corpus.jobs import filter_corpus, score_corpus
    from lexloom.io.datasets import read_dataset
    from lexloom.models.classifier import TextClassifier
    from lexloom.models.language_model import LanguageModel
    from lexloom.models.loading import load
    from lexloom.vectors import WordVectors

__all__ = [
    "LanguageModel",
    "LexloomError",
    "TextClassifier",
    "WordVectors",
    "filter_corpus",
    "load",
    "read_dataset",
    "score_corpus",
]

# Imported on first use, so that `lexloom --help` waits for neither NumPy nor Numba.
_MODULES = {
    "LanguageModel": "lexloom.models.language_model",
    "TextClassifier": "lexloom.models.classifier",
    "WordVectors": "lexloom.vectors",
    "filter_corpus": "lexloom.corpus.jobs",
    "load": "lexloom.models.loading",
    "read_dataset": "lexloom.io.datasets",
    "score_corpus": "lexloom.corpus.jobs",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lexloom' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
