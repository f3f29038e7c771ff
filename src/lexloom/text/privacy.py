"""Which words and phrases a model may show unasked.

What few texts hold says more about their writers than about the data, and may be a secret.
"""

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import kernel
from lexloom.text.index import extend_key

FEWEST_TEXTS = 3
# A set with fewer different texts and fewer tokens in them is all shown: little else would be left.
_LARGE_TEXTS, _LARGE_TOKENS = 500, 10_000
_PASSAGES = 10  # A text that is over a tenth of the data, such as a book, counts as several.
_CONTEXT = 2  # Items on each side. Where they are the same, one text is taken to copy the other.


def shareable(
    ids: np.ndarray, offsets: np.ndarray, count: int, wanted: np.ndarray | bool = True
) -> np.ndarray:
    """Whether each of the first `count` ids is `wanted`, and in enough texts that are no copies."""
    passage, pending = max(len(ids), _LARGE_TOKENS) // _PASSAGES, np.full(count, wanted)
    _count_texts(ids, offsets, passage, pending, np.zeros((count, FEWEST_TEXTS), np.int64))
    return wanted & ~pending


def is_small(ids: np.ndarray, offsets: np.ndarray) -> bool:
    different, tokens = set(), 0
    for text in range(len(offsets) - 1):
        own = ids[offsets[text] : offsets[text + 1]]
        if (key := own[:_LARGE_TOKENS].tobytes()) not in different:
            different.add(key)
            tokens += len(own)
        if len(different) >= _LARGE_TEXTS or tokens >= _LARGE_TOKENS:
            return False
    return True


@kernel
def _count_texts(
    ids: np.ndarray, offsets: np.ndarray, passage: int, pending: np.ndarray, seen: np.ndarray
) -> None:
    """An id is `pending` until a third text has it in a new context.

    `seen` has where the last text that counted ends, and then a key for each earlier context.
    """
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for at in range(start, stop):
            item = uint64(ids[at])
            if item >= len(pending) or not pending[item] or at < seen[item, 0]:
                continue
            key = uint64(1)
            for neighbour in ids[max(at - _CONTEXT, start) : min(at + _CONTEXT + 1, stop)]:
                key = extend_key(key, neighbour)
            context, first, second = np.int64(key), seen[item, 1], seen[item, 2]
            if context != first and context != second:
                pending[item], seen[item, 0] = second == 0, min(at + passage, stop)
                seen[item, 1], seen[item, 2] = context, first
