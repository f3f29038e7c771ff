"""All that the commands, the corpus pipeline and the figures may call on a model.

They ask what a model can do, as in `isinstance(model, Labeller)`, and never what class it has.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar, runtime_checkable

from lexloom.errors import LexloomError, Option
from lexloom.kinds import KINDS

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from lexloom.models.labelling.labels import Label
    from lexloom.models.labelling.scores import ClassifierScores
    from lexloom.models.regressor.scores import RegressorScores
    from lexloom.vectors import WordVectors
    from lexloom.wasm.program import Program

Result = TypeVar("Result")


class Model(Protocol):
    """What every kind offers."""

    threads: int | None

    @property
    def kind(self) -> str: ...
    @property
    def text_columns_(self) -> Sequence[str]: ...
    def info(self) -> dict[str, Any]: ...
    def set_params(self, **options: Any) -> Self: ...
    def tokenize(self, text: str) -> list[str]:
        """The text's tokens, as the model spells them."""

    def fingerprint(self) -> str:
        """A digest of everything that decides the model's answers."""


class HasVectors(Protocol):
    """Every kind offers this too. It stands apart since `isinstance` reads each property."""

    @property
    def vectors(self) -> "WordVectors": ...


class Predictions(NamedTuple):
    """A classifier's output for consecutive texts. Each array has a row for each text."""

    probabilities: "np.ndarray"  # A column for each of `classes_`.
    known_words: "np.ndarray"
    has_features: "np.ndarray"  # A text with no known feature passes no threshold or filter.
    # log(p / (1 - p)) from the logits, for ranking. A call, so that predicting stays cheap.
    log_odds: "Callable[[], np.ndarray]"


@runtime_checkable
class Labeller(Model, Protocol):
    """Gives texts their labels."""

    @property
    def classes_(self) -> "np.ndarray": ...
    @property
    def multi_label_(self) -> bool: ...
    @property
    def threshold_(self) -> float | None:
        """The probability from which `predict` gives a label. None if it gives the likeliest."""

    @property
    def floor_(self) -> float:
        """Below this `predict` gives no label at all, not even the likeliest."""
        return 0.0

    @property
    def label_tokens_(self) -> frozenset[str]:
        """The labels that lines of text hold as they are, and not after `__label__`."""
        return frozenset()

    def map_verdicts(
        self, texts: Iterable[str], use: Callable[[Predictions], Result]
    ) -> list[Result]:
        """Check the texts, and `use` their predictions a block at a time, on all threads."""

    def label_index(self, label: "Label") -> int: ...
    def evaluate(
        self, texts: Iterable[str], labels: Iterable[Any], precision: float | None = None
    ) -> "ClassifierScores": ...


@runtime_checkable
class Explainer(Protocol):
    """Splits a label's score into the shares of words."""

    def label_index(self, label: "Label") -> int: ...
    def explain(self, text: str, label: "Label | None" = None) -> list[tuple[str, float]]: ...
    def baseline(self, label: "Label") -> float: ...
    def top_features(self, label: "Label", k: int = 10) -> list[tuple[str, float]]: ...


class ScoredTexts(NamedTuple):
    """A regressor's output. Each array has an item for each text."""

    scores: "np.ndarray"
    unclipped: "np.ndarray"  # For ranking, as many scores may tie at an end of their range.
    known_words: "np.ndarray"
    has_features: "np.ndarray"  # A text with no known feature passes no filter.


@runtime_checkable
class Regressor(Model, Protocol):
    """Gives texts a number, and splits it into the shares of words."""

    def score_texts(self, texts: Iterable[str]) -> ScoredTexts: ...
    def evaluate(self, texts: Iterable[str], scores: Iterable[float]) -> "RegressorScores": ...
    def explain(self, text: str) -> list[tuple[str, float]]: ...
    def baseline(self) -> float: ...
    def top_features(self, k: int = 10, sign: int = 0) -> list[tuple[str, float]]: ...


class Fluency(NamedTuple):
    """A language model's scores for texts. Each array has an item for each text."""

    perplexity: "np.ndarray"
    known_words: "np.ndarray"
    # Which texts are not fluent whatever their perplexity, by reason. None is under two reasons.
    flaws: Mapping[str, "np.ndarray"]


@runtime_checkable
class WordPredictor(Model, Protocol):
    """Gives each next word a probability."""

    @property
    def vocabulary_(self) -> list[str]: ...
    def fluency(self, texts: Iterable[str]) -> Fluency: ...
    def known_words(self, texts: Iterable[str]) -> "np.ndarray": ...
    def log_probabilities(self, text: str) -> list[tuple[str, float]]: ...
    def suggest(
        self, text: str, k: int = 5, prefix: str = "", *, rare_words: bool = False
    ) -> list[tuple[str, float]]: ...
    def generate(self, text: str = "", max_words: int = 20, **sampling: Any) -> str: ...
    def evaluate(self, texts: Iterable[str]) -> Any: ...
    def evaluate_windows(self, inputs: "ArrayLike", targets: "ArrayLike") -> Any: ...


@runtime_checkable
class Embedder(Protocol):
    """Gives each text one vector."""

    def embed(self, texts: Iterable[str]) -> "np.ndarray": ...


@runtime_checkable
class Exportable(Protocol):
    """Lists the kernel calls that answer for one text, so that they can run as WebAssembly."""

    def _program(self) -> "Program": ...


_NOUNS: dict[Any, str] = {
    Labeller: "a classifier",
    Explainer: "a classifier that lexloom trained",
    Regressor: "a regressor",
    WordPredictor: "a language model",
    (Labeller, Regressor, WordPredictor): "a classifier, a regressor or a language model",
    Embedder: "a model that embeds texts",
    Exportable: "a model that lexloom trained",
}


def require(model: Any, ability: Any, needed_by: str | Option, name: str = "this") -> Any:
    """The model, if it meets the protocol `ability`. `name` is what a refusal calls it."""
    if isinstance(model, ability):
        return model
    kind = KINDS.get(getattr(model, "kind", ""))
    found = kind.noun if kind else f"of type {type(model).__name__}"
    raise LexloomError(needed_by, f" needs {_NOUNS[ability]}, but {name} is {found}.")
