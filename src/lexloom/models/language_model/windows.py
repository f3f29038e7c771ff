"""Next-word examples, and the embedding layer that turns their contexts into vectors.

B: examples, S: words of a context that count, C: those that are concatenated, M: decayed pools,
D: width of the table.
"""

from typing import NamedTuple

import numpy as np

from lexloom.models.language_model.updates import Owner, SparseParameter, touch
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill

# Both embed as zero vectors. BLANK_LINE_END serves a vocabulary that has no line end of its own.
NO_WORD, BLANK_LINE_END = -1, -2


class Targets(NamedTuple):
    """Example i has the targets `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray


class Windows(NamedTuple):
    """The context of example i ends just before `stream[first + i * stride]`.

    Running text has a stride of 1 and is its own list of targets. An example has the target
    `targets[i]` or, if `grouped`, the targets `targets[groups[i] : groups[i + 1]]`.
    """

    stream: np.ndarray
    first: int
    stride: int
    line_end: int
    targets: np.ndarray
    size: int
    grouped: bool = False
    groups: np.ndarray = np.arange(2)

    @property
    def is_text(self) -> bool:
        return self.first == 0

    @classmethod
    def of_stream(cls, ids: np.ndarray, line_end: int) -> "Windows":
        return cls(ids, 0, 1, line_end, ids, len(ids))

    @classmethod
    def of_rows(cls, inputs: np.ndarray, targets: np.ndarray) -> "Windows":
        width = inputs.shape[1]
        return cls(inputs.ravel(), width, width, BLANK_LINE_END, targets, len(inputs))

    @classmethod
    def of_equal_rows(cls, inputs: np.ndarray, targets: np.ndarray, most: int) -> "Windows":
        """Up to `most` targets of an equal context share one example."""
        order = np.lexsort(inputs.T)
        inputs = inputs[order]
        new = np.r_[True, (inputs[1:] != inputs[:-1]).any(axis=1)]
        rank = np.arange(len(order)) - np.flatnonzero(new)[new.cumsum() - 1]
        starts = np.flatnonzero(rank % most == 0)
        rows = cls.of_rows(inputs[starts], targets[order])
        return rows._replace(grouped=True, groups=np.r_[starts, len(order)])


@kernel
def read_targets(windows: Windows, examples: np.ndarray, out: Targets) -> None:
    for row, example in enumerate(examples):
        start, stop = example, example + 1
        if windows.grouped:
            start, stop = windows.groups[start], windows.groups[stop]
        out.offsets[row + 1] = out.offsets[row] + stop - start
        copy(windows.targets[start:stop], out.ids[out.offsets[row] : out.offsets[row + 1]])


@kernel
def read_contexts(windows: Windows, examples: np.ndarray, contexts: np.ndarray) -> None:
    """contexts (B, S), nearest word first. Each stops at the line end that precedes its line."""
    for row in range(len(examples)):
        position = windows.first + examples[row] * windows.stride
        word = NO_WORD
        for back in range(contexts.shape[1]):
            if word == windows.line_end:
                contexts[row, back] = NO_WORD
            else:
                position -= 1
                word = windows.stream[position] if position >= 0 else windows.line_end
                contexts[row, back] = word


@inline
def _add_word(vector: np.ndarray, back: int, pools: np.ndarray, x: np.ndarray) -> None:
    """x ((C + M) * D): C vectors side by side, then a sum for each row of pools (M, S)."""
    width = len(vector)
    concatenated = len(x) // width - len(pools)
    if back < concatenated:
        add_scaled(vector, ONE, x[back * width : (back + 1) * width])
    for pool in range(len(pools)):
        start = (concatenated + pool) * width
        add_scaled(vector, pools[pool, back], x[start : start + width])


@inline
def _add_word_backward(dx: np.ndarray, back: int, pools: np.ndarray, dvector: np.ndarray) -> None:
    width = len(dvector)
    concatenated = len(dx) // width - len(pools)
    if back < concatenated:
        add_scaled(dx[back * width : (back + 1) * width], ONE, dvector)
    for pool in range(len(pools)):
        add_scaled(dx[(concatenated + pool) * width :], pools[pool, back], dvector)


@kernel
def embed(table: np.ndarray, contexts: np.ndarray, pools: np.ndarray, x: np.ndarray) -> None:
    use_widest_vectors()
    for example in range(len(contexts)):
        fill(x[example], ZERO)
        for back, word in enumerate(contexts[example]):
            if word >= 0:
                _add_word(table[word], back, pools, x[example])


@kernel
def embed_backward(
    contexts: np.ndarray, pools: np.ndarray, dx: np.ndarray, table: SparseParameter, owner: Owner
) -> None:
    """Add dx to the gradient of the rows that the owner has."""
    use_widest_vectors()
    for example in range(len(contexts)):
        for back, word in enumerate(contexts[example]):
            if word >= 0 and touch(table, owner, word):
                _add_word_backward(dx[example], back, pools, table.rows.gradient[word])


@kernel
def embed_classes(
    rows: np.ndarray, of_word: np.ndarray, contexts: np.ndarray, pools: np.ndarray, x: np.ndarray
) -> None:
    """Add the row of each word's class wherever `embed` put the word's own."""
    use_widest_vectors()
    for example in range(len(contexts)):
        for back, word in enumerate(contexts[example]):
            if word >= 0:
                _add_word(rows[of_word[word]], back, pools, x[example])


@kernel
def embed_classes_backward(
    of_word: np.ndarray, contexts: np.ndarray, pools: np.ndarray, dx: np.ndarray, drows: np.ndarray
) -> None:
    use_widest_vectors()
    for example in range(len(contexts)):
        for back, word in enumerate(contexts[example]):
            if word >= 0:
                _add_word_backward(dx[example], back, pools, drows[of_word[word]])
