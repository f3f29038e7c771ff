"""Allows for labelled texts that were picked from the pool, and so are no random sample of it.

Each pick stands for its cluster, so a fold that leaves one out knows less about it than about a new
text. Cross-validation then understates accuracy, and overstates what pseudo-labels add.
"""

import numpy as np

PROBES = 300  # Texts of the pool that are measured on, in its place.
_SAMPLES, _DEVIATIONS = 20, 4  # Picks are 8 to 20 standard deviations from the samples' mean.
_BINS = 4


def were_picked(vectors: np.ndarray, labelled: int) -> bool:
    """Whether the first texts cover the others better than random samples of those do."""
    probes, others = np.split(vectors[labelled:], [3 * PROBES])
    if len(others) < labelled:
        return False
    random = np.random.default_rng(0)
    samples = (random.choice(others, labelled, replace=False) for _ in range(_SAMPLES))
    own, *chance = ((probes @ one.T).max(axis=1).mean() for one in (vectors[:labelled], *samples))
    return bool(own > np.mean(chance) + _DEVIATIONS * np.std(chance))


def importance_weights(validated: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """From a model's confidence in each text: weights that make the first texts like the pool's."""
    edges = np.quantile(validated, np.arange(1, _BINS) / _BINS)
    bins, pool_bins = edges.searchsorted(validated), edges.searchsorted(pool)
    return (
        np.bincount(pool_bins, minlength=_BINS)[bins]
        / len(pool)
        * len(bins)
        / np.bincount(bins)[bins]
    )
