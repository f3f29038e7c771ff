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
