"""Ready-made next-word windows: `*_inputs.npy`, with `*_targets.npy` and `vocab.npy` beside it."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.text.inputs import as_list, check_text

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


def check_vocabulary(vocab: Any) -> list[str]:
    """Distinct strings. An array of bytes, as Python 2 saved them, is taken for UTF-8."""
    words = [
        check_text(word.decode(errors="replace") if type(word) is bytes else word, f"vocab[{at}]")
        for at, word in enumerate(as_list(vocab, "vocab"))
    ]
    if len(set(words)) < len(words):
        raise LexloomError(f"vocab holds the word {Counter(words).most_common(1)[0][0]!r} twice.")
    return words


def check_windows(
    inputs: Any, targets: Any, words: int, context: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and targets as int32 ids in a vocabulary of that many words."""
    try:
        inputs, targets = np.asarray(inputs), np.asarray(targets)
    except ValueError:
        raise LexloomError("Every row of inputs must hold the same number of word ids.") from None
    if targets.shape[1:] == (1,):
        targets = targets[:, 0]
    if inputs.ndim != 2 or targets.shape != inputs.shape[:1] or not inputs.size:
        raise LexloomError(
            "Windows need inputs of shape (examples, context) and targets of shape (examples,), "
            f"with at least one example. These have {inputs.shape} and {targets.shape}."
        )
    if context not in (None, inputs.shape[1]):
        raise LexloomError(
            Option("context"), f" is {context}, but the windows have {inputs.shape[1]} words."
        )
    for name, ids in (("inputs", inputs), ("targets", targets)):
        if ids.dtype.kind not in "iu":
            raise LexloomError(f"{name} must hold whole-number word ids, not {ids.dtype}.")
        if len(wrong := np.argwhere((ids < 0) | (ids >= words))):
            raise LexloomError(
                f"{name}{wrong[0].tolist()} is {ids[tuple(wrong[0])]}, but the vocabulary's ids "
                f"run from 0 to {words - 1}."
            )
    return inputs.astype(np.int32, order="C"), targets.astype(np.int32)
