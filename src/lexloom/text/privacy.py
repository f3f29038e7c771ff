"""Which words and phrases a model may show unasked.

What few texts hold says more about their writers than about the data, and may be a secret.
"""

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import kernel, subroutine
from lexloom.runtime.threads import spans
from lexloom.text.index import extend_key

FEWEST_TEXTS = 3
# A set with fewer different texts and fewer tokens in them is all shown: little else would be left.
_LARGE_TEXTS, _LARGE_TOKENS = 500, 10_000
_PASSAGES = 10  # A text that is over a tenth of the data, such as a book, counts as several.
_CONTEXT = 2  # Items on one side. Where they are the same, one text is taken to copy the other.
_TEXTS_A_CALL = 2**16


def shareable(
    ids: np.ndarray, offsets: np.ndarray, count: int, wanted: np.ndarray | bool = True
) -> np.ndarray:
    """Whether each of the first `count` ids is `wanted`, and in enough texts that are no copies."""
    passage, pending = max(len(ids), _LARGE_TOKENS) // _PASSAGES, np.full(count, wanted)
    seen = np.zeros((count, 5), np.int64)
    for first, last in spans(len(offsets) - 1, _TEXTS_A_CALL):
        _count_texts(ids, offsets[first : last + 1], passage, pending, seen)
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

    `seen` has where the last text that counted ends, then keys of two left and two right contexts.
    """
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for at in range(start, stop):
            item = uint64(ids[at])
            if item >= len(pending) or not pending[item] or at < seen[item, 0]:
                continue
            before, after = ids[max(at - _CONTEXT, start) : at], ids[at + 1 : stop][:_CONTEXT]
            left, right = _context_key(before, after), _context_key(after, before)
            _, last_left, first_left, last_right, first_right = seen[item]
            if left not in (last_left, first_left) and right not in (last_right, first_right):
                pending[item], seen[item, 0] = first_left == 0, min(at + passage, stop)
                seen[item, 1], seen[item, 2] = left, last_left
                seen[item, 3], seen[item, 4] = right, last_right


@subroutine
def _context_key(side: np.ndarray, other: np.ndarray) -> np.int64:
    """A side that the text's edge cuts short says too little alone, so the other is added."""
    key, length = uint64(1), 0
    for item in side:
        key, length = extend_key(key, item), length + (item >= 0)
    for item in other if length < _CONTEXT else other[:0]:
        key = extend_key(key, item)
    return np.int64(key)
