"""Writes word vectors in the formats that other tools read."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexloom.datasets.values import json_rows
from lexloom.datasets.writer import open_output
from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write, make_folder

FORMATS = ("word2vec", "word2vec-binary", "glove", "projector")

_BLOCK_NUMBERS = 2**16
_SEPARATORS = re.compile(r"\s", re.ASCII)
_PROJECTOR_CONFIG = b"""embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def write_vectors(
    path: str | os.PathLike[str], words: list[str], matrix: NDArray[np.float32], format: str
) -> None:
    """Write one file, compressed if its extension says so, or a folder for the projector."""
    if format not in FORMATS:
        raise LexloomError(f"Unknown vector format {format!r}. Choose from {', '.join(FORMATS)}.")
    if not np.isfinite(matrix).all():
        raise LexloomError("The vectors hold NaN or infinity, which cannot be written.")
    if format == "projector":
        _write_projector(Path(path), words, matrix)
        return
    with open_output(Path(path)) as file:
        if format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        rows = _printed_rows(matrix, b" ")
        if format == "word2vec-binary":
            rows = (row.tobytes() for row in matrix.astype("<f4", copy=False))
        for word, row in zip(_without_separators(words), rows, strict=True):
            file.write(b"%s %s\n" % (_encode(word), row))


def _encode(word: str) -> bytes:
    return word.encode(errors="backslashreplace")


def _printed_rows(matrix: NDArray[np.float32], separator: bytes) -> Iterator[bytes]:
    """Each number has the fewest digits that read back the same, and a point or an exponent.

    So the first line of a one-column GloVe file cannot pass for a header.
    """
    step = max(_BLOCK_NUMBERS // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        for row in json_rows(matrix[start : start + step]):
            yield row[1:-1].replace(b",", separator)


def _without_separators(words: list[str]) -> Iterable[str]:
    """These formats cannot quote, so white space in a word becomes `_`, as in word2vec phrases."""
    renamed: dict[str, str] = {}
    taken = set(words)
    for word in words:
        if not word or _SEPARATORS.search(word):
            name = _SEPARATORS.sub("_", word)
            while not name or name in taken:
                name += "_"
            taken.add(name)
            renamed[word] = name
    if renamed:
        old, new = next(iter(renamed.items()))
        warnings.warn(
            f"This format cannot hold white space in a word, so {old!r} is written as {new!r}. "
            f"Words renamed: {len(renamed):,}.",
            stacklevel=2,
        )
    return (renamed.get(word, word) for word in words)


def _write_projector(folder: Path, words: list[str], matrix: NDArray[np.float32]) -> None:
    make_folder(folder)
    if matrix.shape[1] == 1:
        # The projector refuses a single column. A constant changes no distance, and ones keep its
        # cosines apart, which zeros would all leave at 1 or -1.
        matrix = np.pad(matrix, ((0, 0), (0, 1)), constant_values=1)
    # Nested, so that no file is replaced until all three are written.
    with (
        atomic_write(folder / "vectors.tsv") as vectors,
        atomic_write(folder / "metadata.tsv") as metadata,
        atomic_write(folder / "projector_config.pbtxt") as config,
    ):
        vectors.writelines(row + b"\n" for row in _printed_rows(matrix, b"\t"))
        metadata.writelines(_encode(_projector_label(word)) + b"\n" for word in words)
        config.write(_PROJECTOR_CONFIG)


def _projector_label(word: str) -> str:
    """The projector skips blank lines and splits at tabs, which would shift every later label."""
    # JavaScript counts a byte-order mark as white space too.
    return re.sub(r"[^\S ]|\ufeff|^ +$", _escape, word) or '""'


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode().replace(" ", r"\x20")
