"""Chooses texts to validate on, so that no copy or near copy of one stays behind in training."""

import numpy as np

from lexloom.text.corpus import Corpus
from lexloom.training.near_copies import TIGHT, Originals, Texts

_NONE = np.zeros(0, np.int64)


def hold_out(
    corpus: Corpus,
    sizes: np.ndarray,
    fraction: float,
    seed: int,
    keep: np.ndarray = _NONE,
    prefer: np.ndarray = _NONE,
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct texts, and those with all their copies, which make up at most `fraction` of `sizes`.

    The texts in `keep` stay in training, and so does any text so common that training needs it.
    Those in `prefer` are drawn first.
    """
    if not fraction:
        return _NONE, _NONE
    prefer = prefer if corpus.screened else _NONE
    draws = min(len(sizes), int(4 * fraction * len(sizes)) + 16)
    drawn = np.r_[prefer, np.random.default_rng(seed).choice(len(sizes), draws, replace=False)]
    texts = Texts.of(corpus)
    originals = Originals(texts, drawn)
    found = np.c_[np.array([drawn, originals.firsts]), originals.copies_in(texts)]
    copies, original_of = found[:, np.unique(found[0], return_index=True)[1]]
    budget = fraction * sizes.sum()
    costs = np.bincount(original_of, sizes[copies], len(drawn))
    places = np.arange(len(drawn))
    chosen = (originals.firsts == places) & (costs <= budget / 2)
    chosen &= ~np.isin(places, original_of[np.isin(copies, keep)])
    chosen &= (costs * chosen).cumsum() <= budget
    return drawn[chosen], copies[chosen[original_of]]


def deal_folds(
    corpus: Corpus, chosen: np.ndarray, strata: np.ndarray, folds: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A fold for each chosen text, shared with its copies, and whether it is the one to score.

    `strata` has a number for each text of the corpus. Like ones are spread evenly over the folds.
    """
    order = np.random.default_rng(seed).permutation(len(chosen))
    firsts = Originals(Texts.of(corpus), chosen[order]).firsts
    original_of = np.empty(len(chosen), np.int64)
    original_of[order] = order[firsts]
    originals = order[firsts == np.arange(len(order))]
    fold_of = np.empty(len(chosen), np.int64)
    dealt = originals[np.argsort(strata[chosen[originals]], kind="stable")]
    fold_of[dealt] = np.arange(len(dealt)) % folds
    return fold_of[original_of], original_of == np.arange(len(chosen))


def also_in(training: Corpus, other: Corpus) -> np.ndarray:
    """Whether each of the other texts is in training, but for a word or two.

    Texts that are merely alike do not count: whoever set them aside meant them to be scored.
    """
    if not training.screened:
        return np.zeros(len(other.offsets) - 1, bool)
    texts = Texts.of(training)
    originals = Originals(Texts.of(other, texts), np.arange(len(other.offsets) - 1), TIGHT)
    return np.isin(originals.firsts, originals.copies_in(texts)[1])
