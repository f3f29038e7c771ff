"""Shows what the library has to say (its log, warnings, one-off compiling) as plain notes."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from lexloom.cli.terminal import note

NO_CACHE = "The cache is read-only or full: set NUMBA_CACHE_DIR to a folder that can be written."
_LARGEST_KERNEL = 2**20
_LISTENING = "lexloom.listening_for_compiling"


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def library_notes() -> Iterator[None]:
    log, handler = logging.getLogger("lexloom"), _NoteHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def writable_cache() -> Path | None:
    """The folder in which newly compiled code would be kept."""
    from lexloom.runtime.kernel import cache_folders

    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(bytes(_LARGEST_KERNEL))
            return folder
    return None


def announce_compiling() -> None:
    """From now on, say once if Numba has to compile. Only for commands that import Numba anyway."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                how_long = (
                    "but only the first time." if writable_cache() else f"each time. {NO_CACHE}"
                )
                note(f"Compiling for this machine. This takes a while, {how_long}")

        def on_end(self, _: Any) -> None:
            pass

    context = click.get_current_context()
    if not context.meta.get(_LISTENING):
        context.meta[_LISTENING] = True
        # Numba sends this event only after it has failed to find the kernel in its cache.
        context.with_resource(event.install_listener("numba:compile", Announcer()))
