"""Tells the user why a first run is slow, and whether the next one will be."""

from typing import Any

import click

from lexloom.cli.terminal import note

NO_CACHE = "The cache is read-only or full: set NUMBA_CACHE_DIR to a folder that can be written."


def announce_compiling() -> None:
    """From now on, say once if Numba has to compile. Only for commands that import Numba anyway."""
    from numba.core import event

    from lexloom.runtime.cache import writable_folder

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                when = "but only the first time." if writable_folder() else f"each time. {NO_CACHE}"
                note(f"Compiling for this machine. This takes a while, {when}")

        def on_end(self, _: Any) -> None:
            pass

    # Numba sends this event only after it has failed to find the kernel in its cache.
    click.get_current_context().with_resource(event.install_listener("numba:compile", Announcer()))
