"""Ready-made next-word windows: `*_inputs.npy`, with `*_targets.npy` and `vocab.npy` beside it."""

import os
from pathlib import Path

import numpy as np

from lexloom.errors import LexloomError

_SUFFIX = "_inputs.npy"


def is_windows_path(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".npy")


def windows_files(path: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
    """The inputs, targets and vocabulary files that `path` stands for."""
    inputs = Path(path)
    if not inputs.name.endswith(_SUFFIX):
        raise LexloomError(
            f"{path}: name the windows by their file that ends in {_SUFFIX}, "
            "with the matching _targets.npy and vocab.npy beside it."
        )
    targets = inputs.with_name(inputs.name.removesuffix(_SUFFIX) + "_targets.npy")
    return inputs, targets, inputs.with_name("vocab.npy")


def read_windows(path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    inputs, targets, vocabulary = map(_read_array, windows_files(path))
    return inputs, targets, vocabulary


def _read_array(path: Path) -> np.ndarray:
    try:
        # Mapping checks the claimed shape against the file's size, and never unpickles.
        return np.array(np.lib.format.open_memmap(path, "r"))
    except OSError as error:
        raise LexloomError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # NumPy's header parser raises many kinds.
        raise LexloomError(f"{path} is not a .npy array of numbers or strings: {error}") from None
