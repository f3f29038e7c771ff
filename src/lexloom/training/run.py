"""One call of `fit`: its checked options, and where its work goes.

A model works out the options that were left open as named tuples of settings, and passes those on.
"""

import dataclasses
import difflib
import inspect
import math
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar, Unpack

from lexloom.errors import LexloomError, Option
from lexloom.options import TrainingOptions, as_path, checked
from lexloom.runtime import precompile
from lexloom.runtime.spill import Spill
from lexloom.runtime.threads import available_cores
from lexloom.storage.atomic import check_output, is_stream
from lexloom.storage.model_file import check_model_name
from lexloom.text.corpus import MOST_WORDS, Corpus, read_corpus
from lexloom.text.tokenizer import TOKENIZER_VERSION, Tokenizer
from lexloom.training import clock
from lexloom.training.checkpoints import Destination
from lexloom.training.progress import Watcher, progress_bar
from lexloom.training.schedule import Schedule
from lexloom.vectors import WordVectors

ModelOptions = TypeVar("ModelOptions", bound=TrainingOptions)
Settings = TypeVar("Settings", bound=NamedTuple)


class RunOptions(TypedDict, total=False):
    """How a fit is run, as opposed to what it learns."""

    output: str | os.PathLike[str] | None  # Checked before training, and saved to after it.
    quantize: bool
    checkpoints: str | os.PathLike[str] | None  # A folder for a model after each epoch.
    partial: str | os.PathLike[str] | None  # Without that folder: one file, refreshed each minute.
    resume: bool
    restart: bool
    progress: bool | Watcher


class GradientSettings(NamedTuple):
    """What `GradientOptions` come to."""

    optimizer: str
    batch_size: int
    epochs: int
    learning_rate: float
    weight_decay: float
    dropout: float


@dataclasses.dataclass(frozen=True)
class Run(Generic[ModelOptions]):
    options: ModelOptions  # As the user gave them.
    threads: int
    # What a resumed run worked out at its start. It holds even if a release has changed the rules.
    earlier: Mapping[str, Any]
    pretrained: WordVectors | None
    texts: Any
    output: str | None
    quantize: bool
    destination: Destination
    spill: Spill
    progress: bool | Watcher
    started: float

    @classmethod
    def start(cls, model: Any, texts: Any, **run: Unpack[RunOptions]) -> "Run[Any]":
        """Refuses whatever can be found wrong before the data is read."""
        started = clock.now()
        if unknown := run.keys() - RunOptions.__annotations__.keys():
            name, known = min(unknown), inspect.signature(model.fit).parameters
            close = difflib.get_close_matches(name, [*known, *RunOptions.__annotations__], 1, 0.85)
            hint = f"Model options go to {type(model).__name__}(...)."
            raise LexloomError(f"fit takes no {name}. {f'It takes {close[0]}.' if close else hint}")
        options = dataclasses.replace(model, **checked(type(model), vars(model)))
        progress = run.get("progress") or False
        if not isinstance(progress, bool) and not callable(progress):
            raise LexloomError(f"progress must be True, False or a function, not {progress!r}.")
        output = None if run.get("output") is None else as_path("output", run["output"])
        if output is not None:
            check_output(check_model_name(output))
        destination, threads = Destination.prepare(run), options.threads or available_cores()
        precompile.expect([f"train {model.kind}", f"use {model.kind}"], threads)
        return cls(
            options=options,
            threads=threads,
            earlier=destination.earlier_settings(model.kind),
            pretrained=_load_pretrained(options) if hasattr(options, "pretrained") else None,
            texts=texts,
            output=output,
            quantize=run.get("quantize", False),
            destination=destination,
            spill=spill_beside(output, destination.partial),
            progress=progress,
            started=started,
        )

    def choose(self, name: str, default: Any) -> Any:
        """A setting's value: the user's, or else the resumed run's, or else the default."""
        values = getattr(self.options, name, None), self.earlier.get(name), default
        return next((value for value in values if value is not None), None)

    def settle(self, defaults: Settings) -> Settings:
        """`choose` each of these settings."""
        return defaults._make(map(self.choose, defaults._fields, defaults))

    def tokenizer(self) -> Tokenizer:
        name = self.options.tokenizer
        version = self.choose("tokenizer_version", TOKENIZER_VERSION)
        return Tokenizer(name, self.choose("lowercase", name == "unicode"), version)

    def read(self, texts: Any, max_tokens: int | None = None, line_end: bool = False) -> Corpus:
        pruned, wanted = self.choose("pruned", True), self.options.max_vocab or 0
        corpus = read_corpus(
            texts,
            self.tokenizer(),
            self.threads,
            self.spill,
            max_tokens=max_tokens,
            line_end=line_end,
            most_words=max(MOST_WORDS, 2 * wanted) if pruned else math.inf,
        )
        corpus.screened, corpus.pruned = self.choose("screened", True), pruned
        return corpus

    @property
    def text_columns(self) -> list[str]:
        """The columns that the reader took the texts from, unless it would try those first."""
        columns = list(getattr(self.texts, "text_columns", ()))
        return [] if columns == ["text"] else columns

    def schedule(
        self, settings: Any, warmup: float, keep_best: bool = True, fewest_examples: int = 1000
    ) -> Schedule:
        """`settings` has the `epochs` and the `learning_rate`."""
        constant = getattr(settings, "optimizer", None) == "sgd"
        return Schedule(
            epochs=settings.epochs,
            learning_rate=settings.learning_rate,
            warmup=0 if constant else warmup,
            decay=not constant,
            keep_best=keep_best,
            stop_early=self.options.epochs is None,
            time_limit=self.options.time_limit,
            fewest_examples=fewest_examples,
        )

    def watching(self) -> AbstractContextManager[Watcher | None]:
        return progress_bar() if self.progress is True else nullcontext(self.progress or None)


def spill_beside(*paths: str | Path | None) -> Spill:
    """By the first of these that is a file, on a disk that the user has chosen."""
    folders = (Path(path).resolve().parent for path in paths if path and not is_stream(path))
    return Spill(next(folders, None))


def _load_pretrained(options: Any) -> WordVectors | None:
    source, dim = options.pretrained, options.dim
    if source is None:
        if options.freeze:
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
