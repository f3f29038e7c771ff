"""Reads ready-made windows whose ids must agree with another vocabulary's."""

from collections.abc import Sequence

import numpy as np

from lexloom.datasets.windows import (
    check_vocabulary,
    check_windows,
    is_windows_path,
    read_windows,
    windows_files,
)
from lexloom.errors import LexloomError


def are_windows(paths: Sequence[str]) -> bool:
    """Whether the paths are windows and not text. They may not be some of each."""
    kinds = set(map(is_windows_path, paths))
    if len(kinds) > 1:
        raise LexloomError(f"Ready-made windows and text cannot be mixed: {', '.join(paths)}.")
    return True in kinds


def vocabulary_of(path: str) -> list[str]:
    return _checked(path)[2]


def windows_over(
    paths: Sequence[str], vocabulary: list[str], owner: str
) -> tuple[np.ndarray, np.ndarray]:
    """All the files' inputs and targets, as ids in `vocabulary`, which is that of `owner`."""
    inputs, targets = zip(*(_renumbered(path, vocabulary, owner) for path in paths), strict=True)
    if len({rows.shape[1] for rows in inputs}) > 1:
        raise LexloomError(f"The windows of {', '.join(paths)} differ in their number of words.")
    return np.concatenate(inputs), np.concatenate(targets)


def _checked(path: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
    inputs, targets, vocab = read_windows(path)
    if vocab.ndim != 1 or vocab.dtype.kind not in "SU":
        raise LexloomError(f"{windows_files(path)[2]} must be a flat array of words.")
    try:
        return *check_windows(inputs, targets, len(vocab)), check_vocabulary(vocab)
    except LexloomError as error:
        raise LexloomError(f"{path}: {error}") from None


def _renumbered(path: str, vocabulary: list[str], owner: str) -> tuple[np.ndarray, np.ndarray]:
    inputs, targets, words = _checked(path)
    ids = {word: number for number, word in enumerate(vocabulary)}
    new_ids = np.array([ids.get(word, -1) for word in words], np.int32)
    for old in (inputs, targets):
        if len(lacking := old[new_ids[old] < 0]):
            raise LexloomError(
                f"{path} uses words that are not in the vocabulary of {owner}, such as "
                f"{words[lacking[0]]!r}. Is the vocab.npy beside it the right one?"
            )
    return new_ids[inputs], new_ids[targets]
