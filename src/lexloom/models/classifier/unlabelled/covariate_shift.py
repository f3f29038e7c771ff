"""Allows for labelled texts that were picked from the pool, and so are no random sample of it.

Each pick stands for its cluster, so a fold that leaves one out knows less about it than about a new
text. Cross-validation then understates accuracy, and overstates what pseudo-labels add.
"""

import numpy as np

PROBES = 300  # Texts of the pool that are measured on, in its place.
_SAMPLES, _DEVIATIONS = 20, 4  # Picks are 8 to 20 standard deviations from the samples' mean.
REAL_GAIN = 0.7  # The share of the cross-validated gain in accuracy that calibration counts on.


def were_picked(vectors: np.ndarray, labelled: int) -> bool:
    """Whether the first texts cover the others better than random samples of those do."""
    probes, others = np.split(vectors[labelled:], [3 * PROBES])
    if len(others) < labelled:
        return False
    random = np.random.default_rng(0)
    samples = (random.choice(others, labelled, replace=False) for _ in range(_SAMPLES))
    own, *chance = ((probes @ one.T).max(axis=1).mean() for one in (vectors[:labelled], *samples))
    return bool(own > np.mean(chance) + _DEVIATIONS * np.std(chance))


def spurious_gain(validated: int) -> float:
    """The standard errors of Brier score that pseudo-labels may gain on picks, and yet do harm."""
    return min(0.15 * validated**0.5, 3.0)
