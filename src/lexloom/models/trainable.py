"""What the kinds that lexloom trains share: the call to the training loop, saving and loading."""

import dataclasses
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.base import BaseModel
from lexloom.options import Rule, as_path, checked, recorded
from lexloom.runtime.spill import Spill
from lexloom.signals import uninterrupted
from lexloom.storage.model_file import (
    FORMAT_VERSION,
    ModelFile,
    check_model_name,
    digest_of,
    serialised,
    strings_array,
    write_model,
)
from lexloom.storage.room import room_at
from lexloom.text.corpus import CorpusSummary, read_corpus
from lexloom.text.inputs import check_text
from lexloom.text.tokenizer import TOKENIZER_VERSION, Tokenizer
from lexloom.text.vocabulary import Vocabulary
from lexloom.training import clock
from lexloom.training.checkpoints import Checkpoints
from lexloom.training.loop import Cursor, Learner, Loop
from lexloom.training.run import Run
from lexloom.vectors import WordVectors

_HISTORY_KEYS = ("epoch", "loss", "accuracy", "valid_loss", "valid_accuracy")
_AMPLE_BYTES = 2**30
_STOPS = Rule(str, choices=("finished", "no improvement", "time limit", "interrupted"))


class TrainableModel(BaseModel):
    """`fit` starts afresh, and changes the model only if it ends well."""

    _QUANTIZED: ClassVar[tuple[str, ...]]

    options_: dict[str, Any]
    history_: list[dict[str, Any]]
    best_epoch_: int
    steps_: int
    _stopped: str | None
    _worked_out: list[str]
    _digest: tuple[int, str] | None  # Of the training texts.
    _tokenizer: Tokenizer
    _shareable: np.ndarray | None = None  # For each word, as in `WordVectors.shareable`.

    def _vocabulary(self) -> Vocabulary:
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
        vectors = super().vectors
        if vectors.shareable is None and self._shareable is not None:
            hidden = set(compress(self._vocabulary().words, (~self._shareable).tolist()))
            vectors.shareable = np.array([word not in hidden for word in vectors], np.bool_)
        return vectors

    def tokenize(self, text: str) -> list[str]:
        self._require_fitted()
        return self._vocabulary().tokenize(check_text(text))

    def trained_on(self, texts: Iterable[str]) -> bool | None:
        """Whether these are its very training texts, in any order. None if it does not know."""
        self._require_fitted()
        if self._digest is None:
            return None
        most, threads = self.options_.get("max_tokens"), self.threads or 1
        corpus = read_corpus(
            texts, self._tokenizer, threads, Spill(), max_tokens=most, enough=self._digest[0]
        )
        return corpus.digest() == self._digest

    def info(self) -> dict[str, Any]:
        self._require_fitted()
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            **self._describe(),
            "text_columns": list(self.text_columns_),
            "steps": self.steps_,
            "best_epoch": self.best_epoch_,
            "stopped": self._stopped,
            "options": self.options_,
            "history": self.history_,
        }

    def fingerprint(self) -> str:
        header, arrays = self._contents()
        # Training's thread count and history do not bear on an answer.
        facts = {**header, "info": self.options_ | {"threads": None}, "worked_out": None}
        names = strings_array([repr(facts), *self.text_columns_, *arrays])
        return digest_of([names, *arrays.values()])

    def save(self, path: str | os.PathLike[str], quantize: bool = False) -> None:
        """Write one file, atomically. `quantize` keeps the large tables in 8 bits a number."""
        path = check_model_name(as_path("path", path))
        write_model(path, *self._contents(), self._QUANTIZED if quantize else ())

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        info = self.info()
        del info["format_version"]
        model, arrays = self._export()
        if self._shareable is not None:
            arrays["shareable"] = np.packbits(self._shareable)
        header: dict[str, Any] = {"info": info, "worked_out": self._worked_out, "model": model}
        header |= {"tokenizer_version": self._tokenizer.version, "text_digest": self._digest}
        return header, arrays

    @classmethod
    def _from_file(cls, file: ModelFile) -> Self:
        info = file.header["info"]
        options = checked(cls, info["options"])
        # The constructor gets only what the user chose, so that a new fit suits its own data.
        chosen = info["options"].keys() & options.keys() - set(file.header["worked_out"])
        lasting = {field.name for field in dataclasses.fields(cls) if not field.metadata["one_run"]}
        model = cls(**{name: options[name] for name in chosen & lasting})
        model.options_, model._worked_out = options, [n for n in options if n not in chosen]
        model.history_ = [
            {key: None if record[key] is None else record[key] + 0 for key in _HISTORY_KEYS}
            for record in info["history"]
        ]
        epochs, versions = Rule(int, 0, len(model.history_)), Rule(int, 1, TOKENIZER_VERSION)
        model.best_epoch_ = epochs.check("best_epoch", info["best_epoch"])
        model.steps_ = Rule(int).check("steps", info["steps"])
        model._stopped = info["stopped"] and _STOPS.check("stopped", info["stopped"])
        digest = file.header["text_digest"]
        model._digest = None if digest is None else (int(digest[0]), str(digest[1]))
        model.text_columns_ = [check_text(name, "a column") for name in info["text_columns"]]
        version = versions.check("tokenizer_version", file.header["tokenizer_version"])
        model._tokenizer = Tokenizer(options["tokenizer"], bool(options["lowercase"]), version)
        model._restore(file)
        if "shareable" in file.stored:
            model._shareable = file.bits("shareable", len(model._vocabulary()))
        return model

    def _train(
        self,
        run: Run[Any],
        learner: Learner,
        texts: CorpusSummary,
        data: dict[str, Iterable[np.ndarray]],
    ) -> Self:
        """Run the loop. `data` is what a resumed run must have in common with the earlier one."""
        given = recorded(run.options) | {"threads": run.threads}
        tokenizer, shareable = texts.tokenizer, texts.shareable
        settings = {name: one for part in learner.settings for name, one in part._asdict().items()}
        settings |= {"tokenizer": tokenizer.name, "lowercase": tokenizer.lowercase}
        options = checked(type(self), given | settings)
        switches = {name: one for name, one in settings.items() if name not in options}

        def snapshot(cursor: Cursor) -> TrainableModel:
            model = dataclasses.replace(self)
            model.options_, model.history_, model._stopped = options, cursor.history, cursor.stopped
            model.best_epoch_, model.steps_ = cursor.best_epoch, cursor.step
            model._worked_out = [name for name in given if given[name] != options[name]]
            model._tokenizer, model._digest = tokenizer, texts.digest
            model.text_columns_ = run.text_columns
            model._adopt(learner)
            words = model._vocabulary().words
            if shareable is not None:
                model._shareable = np.array([word in shareable for word in words])
            elif hidden := _hidden_words(run.pretrained, tokenizer):
                model._shareable = np.array([word not in hidden for word in tokenizer.fold(words)])
            return model

        if run.pretrained is not None:
            data["pretrained table"] = [run.pretrained.matrix, strings_array(run.pretrained.words)]
        # Only where space is short is the file's size worked out, from the untrained model.
        ample = _AMPLE_BYTES + 8 * sum(values.nbytes for values in learner.weights.values())
        if run.output is not None and (room := room_at(run.output)) < ample:
            quantized = self._QUANTIZED * run.quantize
            size = sum(map(len, serialised(*snapshot(Cursor())._contents(), quantized)))
            if room < size:
                raise LexloomError(
                    f"Cannot write {run.output}: the model needs about {size:,} bytes, and the "
                    f"disk's free space or the limit on a file's size is {room:,}."
                )
        checkpoints = Checkpoints(
            run.destination,
            given,
            switches | {name: run.choose(name, True) for name in ("screened", "pruned")},
            data,
            lambda: snapshot(loop.cursor)._contents(),
        )
        # SciPy is slow to import, and a classifier predicts without it.
        from lexloom.runtime.blas import single_threaded_blas

        with single_threaded_blas(), run.watching() as watcher:
            loop = Loop(learner, checkpoints, watcher)
            loop.run(clock.now() - run.started)
            trained = snapshot(loop.cursor)
        with uninterrupted():
            vars(self).update(vars(trained), _vectors=None, _shareable=trained._shareable)
            if run.output is not None:
                self.save(run.output, run.quantize)
            if run.destination.partial and (run.destination.folder or run.output is not None):
                run.destination.partial.unlink(missing_ok=True)
        return self

    def _summary(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return {"state": "not trained"}
        return self._describe() | (self.history_[self.best_epoch_ - 1] if self.history_ else {})

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            # Only a program that has imported scikit-learn can be waiting for its error.
            source = "models.not_fitted" if sys.modules.get("sklearn") else "errors"
            error, name = import_module(f"lexloom.{source}").NotFittedError, type(self).__name__
            raise error(f"This {name} is not trained yet: call fit, or use lexloom.load.")

    def __sklearn_is_fitted__(self) -> bool:
        return "options_" in vars(self)


def _hidden_words(vectors: WordVectors | None, tokenizer: Tokenizer) -> set[str]:
    """What the model that they came from would not show, no small set makes shareable."""
    if vectors is None or vectors.shareable is None:
        return set()
    tokens, _ = tokenizer.split_all(list(compress(vectors.words, ~vectors.shareable)))
    return set(tokenizer.fold(tokens.words()))
