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


def shareable(ids: np.ndarray, offsets: np.ndarray, count: int) -> np.ndarray:
    """Whether each of the first `count` ids is in enough texts, not counting copies."""
    texts, contexts = np.zeros((count, 2), np.int64), np.zeros((count, FEWEST_TEXTS), uint64)
    passage = max(len(ids) // _PASSAGES, _LARGE_TOKENS // _PASSAGES)
    _count_texts(ids, offsets, passage, np.zeros(count, np.bool_), texts, contexts)
    return texts[:, 0] == FEWEST_TEXTS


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
    ids: np.ndarray,
    offsets: np.ndarray,
    passage: int,
    done: np.ndarray,
    texts: np.ndarray,
    contexts: np.ndarray,
) -> None:
    """For each id: the texts that have it in a new context, and where the last of them ends."""
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for at in range(start, stop):
            item = ids[at]
            if not 0 <= item < len(done) or done[item] or at < texts[item, 1]:
                continue
            context, found = uint64(1), texts[item, 0]
            for neighbour in ids[max(at - _CONTEXT, start) : min(at + _CONTEXT + 1, stop)]:
                context = extend_key(context, neighbour)
            if context != contexts[item, 0] and context != contexts[item, 1]:
                contexts[item, found], done[item] = context, found + 1 == FEWEST_TEXTS
                texts[item, 0], texts[item, 1] = found + 1, min(at + passage, stop)
