"""Tunes the garbage collector, in processes that are lexloom's own and never in a caller's."""

import gc


def collect_rarely() -> None:
    """Numba makes so many objects that searching them takes a quarter of a short command's time."""
    gc.set_threshold(200_000)
