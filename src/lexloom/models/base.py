"""What both models share: options, the call to the training loop, saving and describing."""

import dataclasses
import html
import os
import time
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, ClassVar, Self, TypedDict, Unpack

import numpy as np

from lexloom.errors import LexloomError
from lexloom.io.model_file import FORMAT_VERSION, ModelFile, strings_array, write_model
from lexloom.limits import MAX_PARAMETERS
from lexloom.options import Options, Rule, as_path, checked, rules
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import available_cores
from lexloom.text.tokenizer import Tokenizer
from lexloom.training.checkpoints import Checkpoints, Destination
from lexloom.training.loop import Cursor, Learner, Loop
from lexloom.training.progress import Watcher, progress_bar
from lexloom.training.schedule import Schedule
from lexloom.vectors import WordVectors

_HISTORY_KEYS = ("epoch", "loss", "accuracy", "valid_loss", "valid_accuracy")


class RunOptions(TypedDict, total=False):
    """How a fit is run, as opposed to what it learns."""

    checkpoints: str | os.PathLike[str] | None  # A folder for a model after each epoch.
    partial: str | os.PathLike[str] | None  # Without that folder: one file, refreshed each minute.
    resume: bool
    restart: bool
    progress: bool | Watcher


class Run:
    """One call of `fit`. `options` starts as the user gave it, and gains the worked-out values."""

    def __init__(self, model: "Model", **run: Unpack[RunOptions]) -> None:
        if unknown := run.keys() - RunOptions.__annotations__.keys():
            raise LexloomError(
                f"fit takes no {min(unknown)}. Model options go to {type(model).__name__}(...)."
            )
        self.started = time.monotonic()
        self.options = options = checked(type(model), vars(model))
        self._rules = rules(type(model))
        self.progress = run.get("progress") or False
        if not isinstance(self.progress, bool) and not callable(self.progress):
            raise LexloomError(
                f"progress must be True, False or a function, not {self.progress!r}."
            )
        self.destination = Destination.prepare(
            run.get("checkpoints"),
            run.get("partial"),
            run.get("resume", False),
            run.get("restart", False),
        )
        self.pretrained = _load_pretrained(options["pretrained"], options["dim"], options["freeze"])
        options["pretrained"] = self.pretrained is not None  # The file holds no paths.
        options["threads"] = options["threads"] or available_cores()
        self.given = dict(options)

    def default(self, **values: Any) -> None:
        """Set those of the options that the user left open."""
        for name, value in values.items():
            if self.options[name] is None:
                self.options[name] = self._rules[name].check(name, value)

    def tokenizer(self) -> Tokenizer:
        self.default(lowercase=self.options["tokenizer"] == "unicode")
        return Tokenizer(self.options["tokenizer"], self.options["lowercase"])

    def schedule(self, warmup: float, keep_best: bool = True) -> Schedule:
        options, plain = self.options, self.options["optimizer"] == "sgd"
        return Schedule(
            epochs=options["epochs"],
            learning_rate=options["learning_rate"],
            warmup=0 if plain else warmup,
            decay=not plain,
            keep_best=keep_best,
            stop_early=self.given["epochs"] is None,
            time_limit=options["time_limit"],
        )


def _load_pretrained(source: Any, dim: int | None, freeze: bool) -> WordVectors | None:
    if source is None:
        if freeze:
            raise LexloomError("freeze keeps pretrained vectors as they are, but none are given.")
        return None
    vectors = source.vectors if isinstance(source, Model) else source
    if not isinstance(vectors, WordVectors):
        vectors = WordVectors.load(as_path("pretrained", source))
    if dim not in (None, vectors.dim):
        raise LexloomError(f"dim is {dim}, but the pretrained vectors have {vectors.dim} columns.")
    return vectors


def check_words_left(kept: int, min_count: int) -> None:
    if not kept:
        raise LexloomError(
            f"No word occurs {min_count} times or more, so min_count leaves nothing "
            "to learn. Lower --min-count or add text."
        )


def check_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise LexloomError(
            f"The model would have {parameters:,} parameters; the limit is {MAX_PARAMETERS:,}. "
            "Lower --dim or --max-vocab."
        )


class Model(Options):
    """The constructor only stores options. `fit` starts afresh; what it learns ends in `_`."""

    kind: ClassVar[str]
    _QUANTIZED: ClassVar[tuple[str, ...]]

    options_: dict[str, Any]
    history_: list[dict[str, Any]]
    best_epoch_: int
    steps_: int
    _worked_out: list[str]
    _vectors: WordVectors | None = None

    def _word_vectors(self) -> WordVectors:
        raise NotImplementedError

    def _describe(self) -> dict[str, Any]:
        """At least `parameters` and `vocabulary_size`."""
        raise NotImplementedError

    def _export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        raise NotImplementedError

    def _restore(self, file: ModelFile) -> None:
        """Kernels check no bounds, so this checks every shape and id."""
        raise NotImplementedError

    def _adopt(self, learner: Any) -> None:
        """Take the learner's present weights as this model's."""
        raise NotImplementedError

    @property
    def vectors(self) -> WordVectors:
        self._require_fitted()
        if self._vectors is None:
            self._vectors = self._word_vectors()
        return self._vectors

    def info(self) -> dict[str, Any]:
        self._require_fitted()
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            **self._describe(),
            "steps": self.steps_,
            "best_epoch": self.best_epoch_,
            "options": self.options_,
            "history": self.history_,
        }

    def save(self, path: str | os.PathLike[str], quantize: bool = False) -> None:
        """Write one file, atomically. `quantize` keeps the large tables in 8 bits a number."""
        write_model(as_path("path", path), *self._contents(), self._QUANTIZED if quantize else ())

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        info = self.info()
        del info["format_version"]
        header, arrays = self._export()
        return {"info": info, "worked_out": self._worked_out, "model": header}, arrays

    @classmethod
    def _from_file(cls, file: ModelFile) -> Self:
        info = file.header["info"]
        options = checked(cls, info["options"])
        worked_out = file.header["worked_out"]
        # The constructor gets only what the user chose, so that a new fit suits its own data.
        chosen = {name: value for name, value in options.items() if name not in worked_out}
        model = cls(**chosen).set_params(pretrained=None, freeze=False, threads=None)
        model._worked_out = [name for name in options if name not in chosen]
        model.options_ = options
        model.history_ = [
            {key: None if record[key] is None else record[key] + 0 for key in _HISTORY_KEYS}
            for record in info["history"]
        ]
        model.best_epoch_ = Rule(int, "", 0, len(model.history_)).check(
            "best_epoch", info["best_epoch"]
        )
        model.steps_ = Rule(int, "").check("steps", info["steps"])
        model._restore(file)
        return model

    def _train(self, run: Run, learner: Learner, data: dict[str, Iterable[np.ndarray]]) -> Self:
        """Run the loop. This model changes only once it has ended well."""

        def snapshot(cursor: Cursor) -> Model:
            model = dataclasses.replace(self)
            model.options_, model.history_ = run.options, cursor.history
            model.best_epoch_, model.steps_ = cursor.best_epoch, cursor.step
            model._worked_out = [name for name in run.given if run.given[name] != run.options[name]]
            model._adopt(learner)
            return model

        if run.pretrained is not None:
            data["pretrained table"] = [run.pretrained.matrix, strings_array(run.pretrained.words)]
        checkpoints = Checkpoints(
            run.destination, run.given, data, lambda: snapshot(loop.cursor)._contents()
        )
        shown = progress_bar() if run.progress is True else nullcontext(run.progress or None)
        with single_threaded_blas(), shown as watcher:
            loop = Loop(learner, checkpoints, watcher)
            loop.run(time.monotonic() - run.started)
        vars(self).update(vars(snapshot(loop.cursor)), _vectors=None)
        if run.destination.folder and run.destination.partial:
            run.destination.partial.unlink(missing_ok=True)
        return self

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise LexloomError(f"This {name} is not trained yet: call fit, or use lexloom.load.")

    def __sklearn_is_fitted__(self) -> bool:
        return "options_" in vars(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **options: Any) -> Self:
        if unknown := options.keys() - self.get_params().keys():
            raise LexloomError(f"{type(self).__name__} has no option {min(unknown)}.")
        vars(self).update(options)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if getattr(self, field.name) is not field.default
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str:
        """A short summary for notebooks."""
        facts = {"state": "not trained"}
        if self.__sklearn_is_fitted__():
            facts = self._describe() | (
                self.history_[self.best_epoch_ - 1] if self.history_ else {}
            )
        rows = "".join(
            f"<tr><th>{name.replace('_', ' ')}</th><td>{html.escape(_brief(value))}</td></tr>"
            for name, value in facts.items()
            if value is not None
        )
        return f"<table><caption><b>{type(self).__name__}</b></caption>{rows}</table>"


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value[:8])) + (f" … ({len(value)})" if len(value) > 8 else "")
    return format(value, {float: ".4g", int: ","}.get(type(value), ""))
