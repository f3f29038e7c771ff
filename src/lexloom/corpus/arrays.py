"""Writing and reading a NumPy .npy file a few rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from lexloom.storage.atomic import atomic_write

_BLOCK_VALUES = 2**16


@contextmanager
def open_array(path: Path, row: np.dtype) -> Iterator[BinaryIO]:
    """A file for the rows' bytes. `row` gives the type and the shape of one."""
    header = {"descr": npy.dtype_to_descr(row.base), "fortran_order": False}
    with atomic_write(path) as file:
        npy.write_array_header_1_0(file, header | {"shape": (0, *row.shape)})
        start = file.tell()
        yield file
        rows = (file.tell() - start) // row.itemsize
        file.seek(0)  # NumPy pads the header, so that it has room for any number of rows.
        npy.write_array_header_1_0(file, header | {"shape": (rows, *row.shape)})


def read_blocks(paths: Iterable[Path]) -> Iterator[np.ndarray]:
    for path in paths:
        with value_reader(path) as read:
            while len(block := read(_BLOCK_VALUES)):
                yield block


@contextmanager
def value_reader(path: Path) -> Iterator[Callable[[int], np.ndarray]]:
    """Gives a function that reads up to so many more values of a flat array."""
    with path.open("rb") as file:
        npy.read_magic(file)
        _, _, dtype = npy.read_array_header_1_0(file)
        yield lambda count: np.frombuffer(file.read(count * dtype.itemsize), dtype)
