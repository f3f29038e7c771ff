"""What a model tells the export: which kernels to call, and on which arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lexloom.nn.top_k import top_k
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import copy
from lexloom.text.encoding import is_utf8

# Bytes in one text. Each needs about 70 of scratch, and the memory's size is fixed.
MAX_BYTES = 250_000
TOO_LONG, NOT_UTF8, OUT_OF_RANGE = -1, -2, -3

# A `functools.partial` of a kernel. The parameters that it leaves open, each an `int` or a `float`,
# are the host's to give.
Step = Callable[..., Any]


class Buffers(NamedTuple):
    """The host writes `input`, and reads `ids` and `values`."""

    input: np.ndarray
    bounds: np.ndarray  # Of the text in `input`, once it is accepted.
    ids: np.ndarray
    values: np.ndarray

    @classmethod
    def room_for(cls, results: int) -> "Buffers":
        text, bounds = np.empty(MAX_BYTES, np.uint8), np.empty(2, np.int64)
        return cls(text, bounds, np.empty(results, np.int32), np.empty(results, np.float32))


class Program(NamedTuple):
    """A function runs its steps in order, until one returns a negative number: an error's code.

    Otherwise it returns the last number that a step returned. Parameters of one name are shared.
    """

    info: dict[str, Any]  # For the host, as JSON.
    buffers: Buffers
    stored: Sequence[Any]  # Arrays, or tuples of them. Every other array starts as zeros.
    setup: list[Step]
    functions: dict[str, list[Step]]


@kernel
def accept_text(buffers: Buffers, size: int) -> int:
    """The first step of a function, since other kernels trust their input."""
    if not 0 <= size <= len(buffers.input):
        return TOO_LONG
    buffers.bounds[1] = size
    return 0 if is_utf8(buffers.input[:size]) else NOT_UTF8


@kernel
def give(values: np.ndarray, buffers: Buffers) -> int:
    """The last step of a function that gives a row of numbers."""
    copy(values, buffers.values)
    return len(values)


@kernel
def rank(scores: np.ndarray, buffers: Buffers, k: int) -> int:
    """The last step of a function that gives the `k` best ids, with their scores."""
    if k < 1:
        return OUT_OF_RANGE
    count = top_k(scores, buffers.ids[:k])
    for at in range(count):
        buffers.values[at] = scores[buffers.ids[at]]
    return count
