"""One call of `fit`: its checked options, and the values that it works out for the open ones."""

import copy
import difflib
import inspect
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypedDict, Unpack

from lexloom.errors import LexloomError, Option
from lexloom.options import as_path, checked, rules
from lexloom.runtime.threads import available_cores
from lexloom.storage.atomic import check_output
from lexloom.text.tokenizer import TOKENIZER_VERSION, Tokenizer
from lexloom.training import clock
from lexloom.training.checkpoints import Destination
from lexloom.training.progress import Watcher, progress_bar
from lexloom.training.schedule import Schedule
from lexloom.vectors import WordVectors


class RunOptions(TypedDict, total=False):
    """How a fit is run, as opposed to what it learns."""

    output: str | os.PathLike[str] | None  # Checked before training, and saved to after it.
    quantize: bool
    checkpoints: str | os.PathLike[str] | None  # A folder for a model after each epoch.
    partial: str | os.PathLike[str] | None  # Without that folder: one file, refreshed each minute.
    resume: bool
    restart: bool
    progress: bool | Watcher


class Run:
    """`options` starts as the user gave it, and gains the worked-out values."""

    def __init__(self, model: Any, texts: Any, **run: Unpack[RunOptions]) -> None:
        if unknown := run.keys() - RunOptions.__annotations__.keys():
            name, known = min(unknown), inspect.signature(model.fit).parameters
            close = difflib.get_close_matches(name, [*known, *RunOptions.__annotations__], 1, 0.85)
            hint = f"Model options go to {type(model).__name__}(...)."
            raise LexloomError(f"fit takes no {name}. {f'It takes {close[0]}.' if close else hint}")
        self.started, self._texts = clock.now(), texts
        self.options = options = checked(type(model), vars(model))
        self._rules = rules(type(model))
        self.progress = run.get("progress") or False
        if not isinstance(self.progress, bool) and not callable(self.progress):
            raise LexloomError(
                f"progress must be True, False or a function, not {self.progress!r}."
            )
        self.output = None if run.get("output") is None else as_path("output", run["output"])
        self.quantize = run.get("quantize", False)
        if self.output is not None:
            check_output(self.output)
        self.destination = Destination.prepare(run)
        self.shareable: set[str] | None = None  # As the training corpus gives it.
        self.pretrained: WordVectors | None = None
        if "pretrained" in options:
            self.pretrained = _load_pretrained(options)
            options["pretrained"] = self.pretrained is not None  # The file holds no paths.
        if options.get("teacher") is not None:
            options["teacher"] = True
        options["threads"] = options["threads"] or available_cores()
        self.given = dict(options)
        # A resumed run keeps what its start worked out, even if a release has changed the rules.
        earlier = self.destination.earlier_choices(model.kind)
        self._earlier_options, self._tokenizer_version = earlier or ({}, TOKENIZER_VERSION)

    def default(self, **values: Any) -> None:
        """Set those of the options that the user left open."""
        for name, value in values.items():
            if self.options[name] is None:
                earlier = self._earlier_options.get(name)
                self.options[name] = self._rules[name].check(
                    name, value if earlier is None else earlier
                )

    def fork(self) -> "Run":
        """A copy that works the open options out afresh, for a trial on other data."""
        other = copy.copy(self)
        other.options, other._earlier_options = dict(self.options), {}
        return other

    def tokenizer(self) -> Tokenizer:
        options = self.options
        self.default(lowercase=options["tokenizer"] == "unicode")
        return Tokenizer(options["tokenizer"], options["lowercase"], self._tokenizer_version)

    @property
    def text_columns(self) -> list[str]:
        """The columns that the reader took the texts from, unless it would try those first."""
        columns = list(getattr(self._texts, "text_columns", ()))
        return [] if columns == ["text"] else columns

    def schedule(
        self, warmup: float, keep_best: bool = True, fewest_examples: int = 1000
    ) -> Schedule:
        options, plain = self.options, self.options.get("optimizer") == "sgd"
        return Schedule(
            epochs=options["epochs"],
            learning_rate=options["learning_rate"],
            warmup=0 if plain else warmup,
            decay=not plain,
            keep_best=keep_best,
            stop_early=self.given["epochs"] is None,
            time_limit=options["time_limit"],
            fewest_examples=fewest_examples,
        )

    def watching(self) -> AbstractContextManager[Watcher | None]:
        return progress_bar() if self.progress is True else nullcontext(self.progress or None)


def _load_pretrained(options: dict[str, Any]) -> WordVectors | None:
    source, dim = options["pretrained"], options["dim"]
    if source is None:
        if options["freeze"]:
            raise LexloomError(
                Option("freeze"), " keeps pretrained vectors as they are, but none are given."
            )
        return None
    vectors = source.vectors if hasattr(type(source), "vectors") else source
    if not isinstance(vectors, WordVectors):
        vectors = WordVectors.load(as_path("pretrained", source))
    if dim not in (None, vectors.dim):
        raise LexloomError(
            Option("dim"), f" is {dim}, but the pretrained vectors have {vectors.dim} columns."
        )
    return vectors
