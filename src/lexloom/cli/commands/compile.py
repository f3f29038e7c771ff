"""`lexloom compile`: fills the kernel cache, so that no later command waits for the compiler."""

import compileall
from itertools import chain
from operator import itemgetter
from py_compile import PycInvalidationMode

import click

import lexloom
from lexloom.cli.parameters import threads_option
from lexloom.cli.terminal import note
from lexloom.errors import LexloomError


@click.command("compile")
@threads_option
def command(threads: int | None) -> None:
    """Compile now all that any command would on first use.

    Run it when you build an image for a read-only disk. NUMBA_CACHE_DIR moves the cache.
    """
    from lexloom.runtime import precompile

    note(f"Compiling into {_cache_folder()}.")
    # pip does this as it installs, but not for a checkout. A hash survives a change of dates.
    by_hash = PycInvalidationMode.CHECKED_HASH
    compileall.compile_dir(lexloom.__path__[0], quiet=2, invalidation_mode=by_hash)
    tasks = {name: calls for name, calls in precompile.signatures().items() if "wasm" not in name}
    precompile.expect(tasks, threads)
    for call in sorted(chain(*tasks.values()), key=itemgetter(0)):  # Workers go the other way.
        precompile.compile_call(call)
        _cache_folder()
    note("Done.")


def _cache_folder() -> str:
    """A kernel that cannot be saved fails silently, so room is checked at each stage."""
    from lexloom.runtime.cache import UNWRITABLE, writable_folder

    if folder := writable_folder():
        return str(folder)
    raise LexloomError(UNWRITABLE)
