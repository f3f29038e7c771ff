"""Next-word examples, and the embedding layer that turns their contexts into vectors.

B: examples, S: words of a context that count, C: those that are concatenated, M: decayed pools,
D: width of the table.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill

# Both embed as zero vectors. The second ends the lines of a model that has no word for that.
NO_WORD, BLANK_LINE_END = -1, -2


class Windows(NamedTuple):
    """The context of example i ends just before `stream[first + i * stride]`.

    Running text has a stride of 1 and is its own list of targets. An example has the target
    `targets[i]` or, if there are `groups`, the targets `targets[groups[i] : groups[i + 1]]`.
    """

    stream: np.ndarray
    first: int
    stride: int
    line_end: int
    targets: np.ndarray
    groups: np.ndarray

    @classmethod
    def of_stream(cls, ids: np.ndarray, line_end: int) -> "Windows":
        return cls(ids, 0, 1, line_end, ids, np.zeros(0, np.int64))

    @classmethod
    def of_rows(cls, inputs: np.ndarray, targets: np.ndarray) -> "Windows":
        width = inputs.shape[1]
        return cls(inputs.ravel(), width, width, BLANK_LINE_END, targets, np.zeros(0, np.int64))

    def grouped(self, most: int) -> "Windows":
        """The same rows, with up to `most` targets of an equal context sharing one example."""
        inputs = self.stream.reshape(-1, self.stride)
        order = np.lexsort(inputs.T)
        inputs = inputs[order]
        new = np.r_[True, (inputs[1:] != inputs[:-1]).any(axis=1)]
        rank = np.arange(len(order)) - np.flatnonzero(new)[new.cumsum() - 1]
        starts = np.flatnonzero(rank % most == 0)
        rows = Windows.of_rows(inputs[starts], self.targets[order])
        return rows._replace(groups=np.r_[starts, len(order)])

    @property
    def size(self) -> int:
        return len(self.groups) - 1 if len(self.groups) else len(self.targets)


@inline
def targets_of(windows: Windows, example: int) -> tuple[int, int]:
    """Where the example's targets start and stop."""
    if len(windows.groups):
        return windows.groups[example], windows.groups[example + 1]
    return example, example + 1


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


@kernel
def embed(table: np.ndarray, contexts: np.ndarray, pools: np.ndarray, x: np.ndarray) -> None:
    """x (B, (C + M) * D): C vectors side by side, then a sum for each row of pools (M, S)."""
    use_widest_vectors()
    width = table.shape[1]
    concatenated = x.shape[1] // width - len(pools)
    for example in range(len(contexts)):
        row = x[example]
        fill(row, ZERO)
        for back in range(contexts.shape[1]):
            word = contexts[example, back]
            if word < 0:
                continue
            if back < concatenated:
                copy(table[word], row[back * width : (back + 1) * width])
            for pool in range(len(pools)):
                start = (concatenated + pool) * width
                add_scaled(table[word], pools[pool, back], row[start : start + width])


@kernel
def embed_backward(
    contexts: np.ndarray, pools: np.ndarray, dx: np.ndarray, dtable: np.ndarray, owner: "Owner"
) -> None:
    """Add dx to the rows of dtable that the owner has."""
    use_widest_vectors()
    width = dtable.shape[1]
    concatenated = dx.shape[1] // width - len(pools)
    for example in range(len(contexts)):
        row = dx[example]
        for back in range(contexts.shape[1]):
            word = contexts[example, back]
            if word < 0 or not touch(owner, word):
                continue
            if back < concatenated:
                add_scaled(row[back * width : (back + 1) * width], ONE, dtable[word])
            for pool in range(len(pools)):
                start = (concatenated + pool) * width
                add_scaled(row[start : start + width], pools[pool, back], dtable[word])


class Owner(NamedTuple):
    """One shard alone writes to every `shards`-th row of a table, and notes which it touched."""

    shard: int
    shards: int
    touched: np.ndarray


@inline
def touch(owner: Owner, row: int) -> bool:
    """Note the row if it is the owner's, and say whether it is."""
    owned = np.uint32(row) % np.uint32(owner.shards) == owner.shard
    owner.touched[uint64(row)] = owned
    return bool(owned)
