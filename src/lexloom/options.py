"""Options, declared once for Python and the command line, in groups that a model picks from.

None means that `fit` works the value out from the data, and records it in `options_`.
"""

import dataclasses
import math
import numbers
import os
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from lexloom.errors import LexloomError, Option


@dataclass(frozen=True)
class Rule:
    """What an option takes. `kind` is int, float, bool, str or, for anything else, object."""

    kind: type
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
        raise LexloomError(Option(name), f" must be {self._allowed()}, not {reprlib.repr(value)}.")

    def _allowed(self) -> str:
        if self.kind is bool:
            return "True or False"
        if self.choices:
            return "one of " + ", ".join(self.choices)
        noun = "a whole number" if self.kind is int else "a number"
        if self.high == math.inf:
            return f"{noun} of at least {self.low:,}"
        return f"{noun} from {self.low:,} to {self.high:,}"


_AS_DEFAULT = object()


def option(
    kind: type,
    help: str,
    default: Any = None,
    *,
    implied: Any = _AS_DEFAULT,
    one_run: bool = False,
    **limits: Any,
) -> Any:
    """A field of an options class. A file from before the option has the value `implied`.

    A loaded model does not keep an option that is for `one_run`.
    """
    implied = default if implied is _AS_DEFAULT else implied
    facts = {"rule": Rule(kind, **limits), "help": help, "implied": implied, "one_run": one_run}
    return dataclasses.field(default=default, metadata=facts)


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """What every model takes, even one that only predicts."""

    threads: int | None = option(
        int, "Cores to use; all by default.", low=1, high=1024, one_run=True
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingOptions(Options):
    """What every model that learns from text takes."""

    _DATA: ClassVar = {"train": "text"}

    dim: int | None = option(int, "Width of the word vectors.", low=1, high=8192)
    epochs: int | None = option(int, "Passes over the data; no early stop.", low=1, high=10**6)
    time_limit: float | None = option(float, "Fit training into this many seconds.", low=0.001)
    learning_rate: float | None = option(float, "Size of the updates.", low=1e-12, high=1e12)
    min_count: int | None = option(int, "Rarer words get no vector.", low=1, high=2**40)
    max_vocab: int | None = option(int, "Keep at most this many words.", low=1, high=2**40)
    tokenizer: str = option(
        str,
        "unicode takes raw text; whitespace takes text that is already split.",
        "unicode",
        choices=("unicode", "whitespace"),
    )
    lowercase: bool | None = option(bool, "Fold letter case. On for the unicode tokenizer.")
    seed: int = option(int, "Decides every random choice.", 0, high=2**63 - 1)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientOptions(Options):
    """For a network that learns in batches, with a choice of optimizer, and is validated."""

    batch_size: int | None = option(int, "Examples for each update.", low=1, high=2**20)
    optimizer: str = option(
        str,
        "sgd is one constant rate, with gradients summed over the batch.",
        "auto",
        choices=("auto", "adamw", "sgd"),
    )
    weight_decay: float | None = option(float, "Shrinks weights at each update.", high=100)
    dropout: float | None = option(float, "Share of inputs hidden in training.", high=0.95)
    valid_fraction: float | None = option(
        float, "Share held out when no validation data is given.", high=0.9
    )


@dataclass(kw_only=True, eq=False, repr=False)
class PretrainedOptions(Options):
    pretrained: Any = option(
        object, "Start from these vectors: a vector file or a model.", implied=False, one_run=True
    )
    freeze: bool = option(bool, "Leave the pretrained vectors as they are.", False, one_run=True)


def rules(options: type[Options]) -> dict[str, Rule]:
    return {field.name: field.metadata["rule"] for field in dataclasses.fields(options)}


def purposes(options: type[TrainingOptions]) -> dict[str, Any]:
    """Each kind of data that the model's `fit` takes, with the purpose that it is read for."""
    return options._DATA


def checked(options: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value, refusing any that breaks its rule. A missing one is as implied."""
    result = {}
    for field in dataclasses.fields(options):
        value = values.get(field.name, field.metadata["implied"])
        unset = value is None and field.default is None
        result[field.name] = None if unset else field.metadata["rule"].check(field.name, value)
    return result


def recorded(options: Options) -> dict[str, Any]:
    """The options as a file has them. Of a path or a function, it says only that one was given."""
    values = {}
    for field in dataclasses.fields(options):
        value, facts = getattr(options, field.name), field.metadata
        outside = facts["one_run"] and facts["rule"].kind is object
        values[field.name] = (value is not None or facts["implied"]) if outside else value
    return values


def whole_number(name: str, value: Any, low: int = 1) -> int:
    """Check a method's count argument, such as `k`."""
    return value if type(value) is int and value >= low else Rule(int, low).check(name, value)


def as_path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise LexloomError(f"{name} must be a path, not {reprlib.repr(value)}.")
    return os.fspath(value)
