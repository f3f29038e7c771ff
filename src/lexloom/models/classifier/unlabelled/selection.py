"""Turns the pool's probabilities into the labels that are confident enough to train on."""

import numpy as np

from lexloom.models.classifier.calibration import Sample
from lexloom.models.labelling.labels import Labels

_PRIOR_MATCHING_ROUNDS = 2
_LEAST_SHIFT = 0.1  # No label is taken to have left the pool, as the estimate is never that sure.
_TINY = np.float32(1e-20)


def label_shift(validated: Sample, pool_means: np.ndarray, picked: bool) -> np.ndarray:
    """How many times as common each label is in the pool as among the labelled texts.

    This is probabilistic adjusted classify and count (Bella et al. 2010), from out-of-fold
    probabilities. The shift is shrunk by twice what chance explains (after James and Stein).
    Picked texts are harder than the pool's, so their error rates would adjust the count too far.
    """
    probabilities, truth, _ = validated
    shares, means = truth.mean(axis=0) + _TINY, probabilities.mean(axis=0)
    given = (probabilities * truth).mean(axis=0) / shares
    withheld = (means - given * shares) / np.maximum(1 - shares, _TINY)
    variance = np.mean((probabilities - np.where(truth, given, withheld)) ** 2) / len(truth)
    gaps = pool_means - means
    trust = max(1 - 2 * (len(gaps) + 2) * variance / (gaps @ gaps + _TINY), 0)
    separation = 1 if picked else np.maximum(given - withheld, _LEAST_SHIFT)
    shift = 1 + trust * gaps / separation / shares
    return np.where(truth.any(axis=0), shift.clip(_LEAST_SHIFT, 1 / shares), 1)


def most_confident(
    probabilities: np.ndarray, known: Labels, shift: np.ndarray, share: float
) -> tuple[np.ndarray, Labels]:
    """That share of the texts, from among those of each label, and their labels.

    `known` are the true labels of other texts, and `shift` is the pool's from those.
    """
    select = _several_labels if known.multi_label else _one_label
    given, groups, margins = select(probabilities, known, shift)
    order = np.lexsort([-margins, groups])
    sizes = np.bincount(groups)
    ranks = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    chosen = np.sort(order[ranks < share * np.repeat(sizes, sizes)])
    offsets = np.r_[0, given[chosen].sum(axis=1).cumsum()]
    ids = np.nonzero(given[chosen])[1].astype(np.int32)
    return chosen, Labels(known.classes, ids, offsets, known.multi_label)


def _with_means(probabilities: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Prior matching. A model of few texts favours some labels by chance, and would feed that."""
    return probabilities * (means / (probabilities.mean(axis=0) + _TINY)).astype(np.float32)


def _one_label(
    probabilities: np.ndarray, known: Labels, shift: np.ndarray
) -> tuple[np.ndarray, ...]:
    usual, matched = _frequencies(known) * shift, probabilities
    for _ in range(_PRIOR_MATCHING_ROUNDS):
        matched = _with_means(matched, usual)
        matched /= matched.sum(axis=1, keepdims=True) + _TINY
    best = matched.argmax(axis=1)
    second, first = np.log(np.partition(matched, -2)[:, -2:] + _TINY).T
    return best[:, None] == np.arange(len(usual)), best, first - second


def _frequencies(known: Labels) -> np.ndarray:
    """The labels' shares, shrunk towards equal ones as far as chance explains their differences."""
    counts = known.counts
    gaps = counts - counts.mean()
    chi_square = gaps @ gaps / counts.mean()
    trust = max(1 - (len(counts) + 2) / chi_square, 0) if chi_square else 0
    return ((counts.mean() + trust * gaps) / counts.sum()).astype(np.float32)


def _several_labels(
    probabilities: np.ndarray, known: Labels, shift: np.ndarray
) -> tuple[np.ndarray, ...]:
    """As many labels as the known texts have on average, and none as often as they have none."""
    usual = shift * known.counts / (len(known.offsets) - 1)
    probabilities = _with_means(probabilities, usual)
    best, top = probabilities.argmax(axis=1), probabilities.max(axis=1)
    sizes = np.diff(known.offsets)
    given = probabilities > np.quantile(probabilities, 1 - sizes.mean() / len(known.classes))
    given[np.arange(len(best)), best] = True
    none = top < np.quantile(top, np.mean(sizes == 0))
    given[none] = False
    return given, np.where(none, len(known.classes), best), np.where(none, -top, top)
