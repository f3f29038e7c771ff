"""A lock file for each output, so that only one run writes it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lexloom.errors import LexloomError
from lexloom.storage.atomic import AnyPath, draft_stem, is_stream, remove_drafts


@contextmanager
def claimed(path: AnyPath) -> Iterator[None]:
    """Hold a lock for a file or folder. The system frees it however the process ends."""
    lock = _open_lock(path)
    if lock is None:
        yield
        return
    with lock:
        if _is_taken(lock) or _was_unlinked(lock):
            raise LexloomError(f"Another run is writing {path}. Wait for it, or write elsewhere.")
        try:
            remove_drafts([Path(path)])
            yield
        finally:
            if sys.platform == "win32":  # It deletes no open file.
                lock.close()
            with suppress(OSError):
                Path(lock.name).unlink()


def _was_unlinked(lock: BinaryIO) -> bool:
    """By a run that held it when we opened it. A third may now lock a new file of that name."""
    try:
        return not os.path.samestat(os.fstat(lock.fileno()), Path(lock.name).stat())
    except FileNotFoundError:
        return True


def _open_lock(path: AnyPath) -> BinaryIO | None:
    """None for a stream, and for a bad path, whose writer has more to say about it."""
    if not is_stream(path):
        with suppress(OSError):
            target = Path(os.path.realpath(path))
            beside = target.parent / f"{draft_stem(target)}.lock"
            return (target / ".lexloom.lock" if target.is_dir() else beside).open("ab")
    return None


def _is_taken(lock: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Some network file systems have no locks at all.
        return isinstance(error, BlockingIOError | PermissionError)
    return False
