"""The models' options, declared once for Python and the command line.

None means that `fit` works the value out from the data, and records it in `options_`.
"""

import dataclasses
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lexloom.errors import LexloomError


@dataclass(frozen=True)
class Rule:
    """What an option takes. `kind` is int, float, bool, str or, for anything else, object."""

    kind: type
    help: str
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        """The value as a plain Python one, or an error that says what is allowed."""
        if hasattr(value, "item") and getattr(value, "shape", None) == ():
            value = value.item()
        if self.kind is object or (self.kind is bool and isinstance(value, bool)):
            return value
        if isinstance(value, str) and value in self.choices:
            return value
        family = {int: numbers.Integral, float: numbers.Real}.get(self.kind)
        is_number = family and isinstance(value, family) and not isinstance(value, bool)
        if is_number and self.low <= value <= self.high and value < math.inf:
            return self.kind(value)
        raise LexloomError(f"{name} must be {self._allowed()}, not {value!r}.")

    def _allowed(self) -> str:
        if self.kind is bool:
            return "True or False"
        if self.choices:
            return "one of " + ", ".join(self.choices)
        noun = "a whole number" if self.kind is int else "a number"
        if self.high == math.inf:
            return f"{noun} of at least {self.low:,}"
        return f"{noun} from {self.low:,} to {self.high:,}"


def _option(kind: type, help: str, default: Any = None, **limits: Any) -> Any:
    return dataclasses.field(default=default, metadata={"rule": Rule(kind, help, **limits)})


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    dim: int | None = _option(int, "Width of the word vectors.", low=1, high=8192)
    epochs: int | None = _option(int, "Passes over the data; no early stop.", low=1, high=10**6)
    time_limit: float | None = _option(float, "Fit training into this many seconds.", low=0.001)
    batch_size: int | None = _option(int, "Examples for each update.", low=1, high=2**20)
    learning_rate: float | None = _option(float, "Size of the updates.", low=1e-12, high=1e12)
    optimizer: str = _option(
        str,
        "sgd is one constant rate, with gradients summed over the batch.",
        "auto",
        choices=("auto", "adamw", "sgd"),
    )
    weight_decay: float | None = _option(float, "Shrinks weights at each update.", high=100)
    dropout: float | None = _option(float, "Share of inputs hidden in training.", high=0.95)
    valid_fraction: float | None = _option(
        float, "Share held out when no validation data is given.", high=0.9
    )
    min_count: int | None = _option(int, "Rarer words get no vector.", low=1, high=2**40)
    max_vocab: int | None = _option(int, "Keep at most this many words.", low=1, high=2**40)
    tokenizer: str = _option(
        str,
        "unicode takes raw text; whitespace takes text that is already split.",
        "unicode",
        choices=("unicode", "whitespace"),
    )
    lowercase: bool | None = _option(bool, "Fold letter case. On for the unicode tokenizer.")
    pretrained: Any = _option(object, "Start from these vectors: a vector file or a model.")
    freeze: bool = _option(bool, "Leave the pretrained vectors as they are.", False)
    threads: int | None = _option(int, "Cores to use; all by default.", low=1, high=1024)
    seed: int = _option(int, "Decides every random choice.", 0, high=2**63 - 1)


@dataclass(kw_only=True, eq=False, repr=False)
class LanguageModelOptions(Options):
    context: int | None = _option(int, "Words whose vectors are concatenated.", low=1, high=256)
    hidden: int | None = _option(int, "Units in the hidden layer.", low=1, high=2**16)
    activation: str = _option(
        str, "Of the hidden layer.", "relu", choices=("relu", "sigmoid", "tanh")
    )
    tied: bool = _option(bool, "Score next words with the input vectors.", True)
    memory: float | None = _option(float, "Decay of the pooled earlier words; 0 is off.", high=1)


@dataclass(kw_only=True, eq=False, repr=False)
class ClassifierOptions(Options):
    ngrams: int | None = _option(int, "Longest run of words that is a feature.", low=1, high=8)
    subwords: bool | None = _option(bool, "Use character n-grams.")
    pooling: str = _option(
        str,
        "mean and sum are the textbook's, on raw counts and a random table.",
        "weighted",
        choices=("weighted", "mean", "sum"),
    )
    max_tokens: int | None = _option(int, "Read only the start of each text.", low=1, high=2**40)
    class_weight: Any = _option(object, "balanced, or a weight for each label.")


def rules(options: type[Options]) -> dict[str, Rule]:
    return {field.name: field.metadata["rule"] for field in dataclasses.fields(options)}


def checked(options: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value, refusing any that breaks its rule."""
    result = {}
    for field in dataclasses.fields(options):
        value = values[field.name]
        unset = value is None and field.default is None
        result[field.name] = None if unset else field.metadata["rule"].check(field.name, value)
    return result


def whole_number(name: str, value: Any, low: int = 1) -> int:
    """Check a method's count argument, such as `k`."""
    return value if type(value) is int and value >= low else Rule(int, "", low).check(name, value)


def as_path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise LexloomError(f"{name} must be a path, not {value!r}.")
    return os.fspath(value)
