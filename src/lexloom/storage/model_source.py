"""A saved model's bytes, whether they come from a path, from memory or from an open file."""

import io
import mmap
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from lexloom.errors import LexloomError

_OPENING_SIZE = 64  # Enough to tell a file's kind, so that a wrong one is never read whole.
_MOST_COPIED = 2**28  # A copy is quicker to read at random, and lets the file change meanwhile.


class ModelSource(NamedTuple):
    name: str  # For messages.
    opening: bytes
    file: BinaryIO  # Stands just after the opening.

    def content(self) -> bytes:
        return self.opening + self.file.read()

    def array(self) -> np.ndarray:
        """The content's bytes. A large file is mapped, so only the parts in use are read."""
        # A compressed file too has a number, but the bytes under it are not those that it gives.
        is_plain = isinstance(getattr(self.file, "raw", self.file), io.FileIO)
        if not is_plain or not os.fstat(self.file.fileno()).st_size or not self.file.seekable():
            return np.frombuffer(self.content(), np.uint8)
        mapped = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        content = np.frombuffer(mapped, np.uint8, offset=self.file.tell() - len(self.opening))
        return content if len(content) > _MOST_COPIED else content.copy()


Loadable = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | ModelSource


@contextmanager
def open_source(given: Loadable) -> Iterator[ModelSource]:
    """A file that the caller opened stays open."""
    if isinstance(given, ModelSource):
        yield given
        return
    name = "The given data"
    try:
        with ExitStack() as stack:
            if isinstance(given, str | os.PathLike):
                name = os.fspath(given)
                file: BinaryIO = stack.enter_context(Path(given).open("rb"))
            elif isinstance(given, bytes | bytearray | memoryview):
                file = io.BytesIO(given)
            elif hasattr(given, "read") and not isinstance(given, io.TextIOBase):
                name, file = str(getattr(given, "name", name)), given
            else:
                raise LexloomError(
                    "A model's source must be a path, bytes or a file opened with 'rb', "
                    f"not {type(given).__name__}."
                )
            yield ModelSource(name, file.read(_OPENING_SIZE), file)
    except OSError as error:
        raise LexloomError(f"Cannot read the model {name}: {error.strerror or error}.") from None
