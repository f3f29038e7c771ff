"""Word embeddings from your own text, through skip-gram, a language model or a classifier."""

from typing import TYPE_CHECKING

from lexloom.errors import LexloomError
from lexloom.kinds import KINDS
from lexloom.lazy import lazy_exports

if TYPE_CHECKING:
    from lexloom import viz as viz
    from lexloom.corpus.jobs import embed_corpus, filter_corpus, score_corpus
    from lexloom.datasets.dataset import read_dataset
    from lexloom.models.classifier.audit import audit
    from lexloom.models.classifier.model import TextClassifier
    from lexloom.models.comparison import compare
    from lexloom.models.embedder.model import TextEmbedder
    from lexloom.models.language_model.model import LanguageModel
    from lexloom.models.picking.picks import pick
    from lexloom.models.regressor.model import TextRegressor
    from lexloom.storage.loading import load
    from lexloom.vectors import WordVectors

__all__ = [
    "LanguageModel",
    "LexloomError",
    "TextClassifier",
    "TextEmbedder",
    "TextRegressor",
    "WordVectors",
    "audit",
    "compare",
    "embed_corpus",
    "filter_corpus",
    "load",
    "pick",
    "read_dataset",
    "score_corpus",
]

# Imported on first use, so that `lexloom --help` waits for neither NumPy nor Numba.
_MODULES = {
    **{kind.class_name: kind.module for kind in KINDS.values() if kind.command},
    "WordVectors": "lexloom.vectors",
    "audit": "lexloom.models.classifier.audit",
    "compare": "lexloom.models.comparison",
    "embed_corpus": "lexloom.corpus.jobs",
    "filter_corpus": "lexloom.corpus.jobs",
    "load": "lexloom.storage.loading",
    "pick": "lexloom.models.picking.picks",
    "read_dataset": "lexloom.datasets.dataset",
    "score_corpus": "lexloom.corpus.jobs",
}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
