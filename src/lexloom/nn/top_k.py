"""The largest few of many scores, by a min-heap."""

import numpy as np

from lexloom.runtime.kernel import as_int64, inline, kernel


@inline
def _ranks_lower(scores: np.ndarray, first: int, second: int) -> bool:
    return scores[first] < scores[second] or (scores[first] == scores[second] and first > second)


@inline
def _sift_down(scores: np.ndarray, heap: np.ndarray, at: int) -> None:
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and _ranks_lower(scores, heap[child + 1], heap[child]):
            child += 1
        if _ranks_lower(scores, heap[at], heap[child]):
            return
        heap[at], heap[child], at = heap[child], heap[at], child


@kernel
def top_k(scores: np.ndarray, ids: np.ndarray) -> int:
    """Fill `ids` with the places of the largest scores, in order, and return how many there are.

    Negative scores are left out, and the first of equal ones wins. `ids` must not be empty.
    """
    count = seen = 0
    while count < len(ids) and seen < len(scores):
        ids[count] = seen
        count, seen = count + (scores[seen] >= 0), seen + 1
    for at in range(count // 2 - 1, -1, -1):
        _sift_down(scores, ids[:count], at)
    for index in range(seen, len(scores)):
        if scores[index] > scores[ids[0]]:
            ids[0] = index
            _sift_down(scores, ids, as_int64(0))
    for last in range(count - 1, 0, -1):
        ids[0], ids[last] = ids[last], ids[0]
        _sift_down(scores, ids[:last], as_int64(0))
    return count
