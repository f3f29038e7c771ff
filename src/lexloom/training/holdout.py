"""Chooses texts to validate on, so that no copy of one stays behind in training."""

import numpy as np

from lexloom.text.corpus import Corpus
from lexloom.text.index import sequence_keys


def hold_out(
    corpus: Corpus, sizes: np.ndarray, fraction: float, seed: int, keep: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct texts, and all their copies, which make up at most `fraction` of `sizes`.

    The texts in `keep` stay in training, and so does any text so common that training needs it.
    """
    if not fraction:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    keys = np.empty(len(sizes), np.uint64)
    sequence_keys(corpus.ids, corpus.offsets[:-1], corpus.offsets[1:], keys)
    draws = min(len(keys), int(4 * fraction * len(keys)) + 16)
    drawn = np.random.default_rng(seed).choice(len(keys), draws, replace=False)
    drawn = drawn[np.sort(np.unique(keys[drawn], return_index=True)[1])]
    if keep is not None:
        drawn = drawn[~np.isin(keys[drawn], keys[keep])]
    # From here on the work is in blocks or on the few drawn texts: a corpus may have billions.
    order = np.argsort(keys[drawn])
    wanted = np.r_[keys[drawn][order], np.uint64(0)]
    copies, originals = [], []
    for start in range(0, len(keys), 2**16):
        block = keys[start : start + 2**16]
        places = wanted[:-1].searchsorted(block)
        matches = np.flatnonzero((wanted[places] == block) & (places < len(order)))
        copies.append(start + matches)
        originals.append(order[places[matches]])
    copy, original = np.concatenate(copies), np.concatenate(originals)
    budget = fraction * sizes.sum()
    costs = np.bincount(original, sizes[copy], len(drawn))
    chosen = costs <= budget / 2
    chosen &= (costs * chosen).cumsum() <= budget
    return drawn[chosen], copy[chosen[original]]
