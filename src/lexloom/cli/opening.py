"""Opens the model or vectors that a command is given."""

from typing import TYPE_CHECKING, Any

import lexloom
from lexloom.cli.notes import announce_compiling

if TYPE_CHECKING:
    from lexloom import WordVectors


def open_model(path: str, threads: int | None = None) -> Any:
    announce_compiling()
    return lexloom.load(path).set_params(threads=threads)


def open_vectors(path: str, limit: int | None = None) -> "WordVectors":
    announce_compiling()
    return lexloom.WordVectors.load(path, limit=limit)


def open_model_or_vectors(path: str, threads: int | None = None) -> Any:
    from lexloom.storage.loading import is_model_file

    return open_model(path, threads) if is_model_file(path) else open_vectors(path)
