"""`lexloom compile`: fills the kernel cache, so that no later command waits for the compiler."""

import compileall
import logging
from py_compile import PycInvalidationMode

import click

import lexloom
from lexloom.cli.compiling import NO_CACHE, writable_cache
from lexloom.cli.terminal import note
from lexloom.errors import LexloomError
from lexloom.kinds import KINDS


@click.command("compile")
def command() -> None:
    """Compile now all that any command would on first use.

    Run it when you build an image for a read-only disk. NUMBA_CACHE_DIR moves the cache.
    """
    from lexloom.models.warm_up import warm_up

    logging.getLogger("lexloom").setLevel(logging.ERROR)  # Warnings would be about the sample data.
    # pip does this as it installs, but not for a checkout. A hash survives a change of dates.
    by_hash = PycInvalidationMode.CHECKED_HASH
    compileall.compile_dir(lexloom.__path__[0], quiet=2, invalidation_mode=by_hash)
    for kind in KINDS.values():
        _cache_folder()
        note(f"Compiling for {kind.noun}.")
        warm_up(kind)
    note(f"The compiled code is in {_cache_folder()}.")


def _cache_folder() -> str:
    """A kernel that cannot be saved fails silently, so room is checked at each stage."""
    if folder := writable_cache():
        return str(folder)
    raise LexloomError(NO_CACHE)
