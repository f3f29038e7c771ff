"""Word embeddings from your own text, through a language model or a classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lexloom.errors import LexloomError
from lexloom.kinds import KINDS

if TYPE_CHECKING:
    from lexloom.corpus.jobs import filter_corpus, score_corpus
    from lexloom.datasets.dataset import read_dataset
    from lexloom.models.classifier.model import TextClassifier
    from lexloom.models.language_model.model import LanguageModel
    from lexloom.storage.loading import load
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
    **{kind.class_name: kind.module for kind in KINDS.values() if kind.command},
    "WordVectors": "lexloom.vectors",
    "filter_corpus": "lexloom.corpus.jobs",
    "load": "lexloom.storage.loading",
    "read_dataset": "lexloom.datasets.dataset",
    "score_corpus": "lexloom.corpus.jobs",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lexloom' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
