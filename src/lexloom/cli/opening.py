"""Opens the model or vectors that a command is given."""

from typing import TYPE_CHECKING

import lexloom
from lexloom.cli.notes import announce_compiling
from lexloom.errors import LexloomError

if TYPE_CHECKING:
    from lexloom import LanguageModel, TextClassifier, WordVectors


def open_model(path: str, threads: int | None = None) -> "LanguageModel | TextClassifier":
    announce_compiling()
    return lexloom.load(path).set_params(threads=threads)


def open_classifier(path: str, needed_by: str) -> "TextClassifier":
    model = open_model(path)
    if not isinstance(model, lexloom.TextClassifier):
        raise LexloomError(f"{needed_by} needs a classifier, but {path} is a language model.")
    return model


def open_language_model(path: str, needed_by: str) -> "LanguageModel":
    model = open_model(path)
    if not isinstance(model, lexloom.LanguageModel):
        raise LexloomError(f"{needed_by} needs a language model, but {path} is a classifier.")
    return model


def open_vectors(path: str, limit: int | None = None) -> "WordVectors":
    announce_compiling()
    return lexloom.WordVectors.load(path, limit=limit)
