"""Log odds, log(p / (1 - p)), which still rank texts where probabilities round to 0 or 1."""

import numpy as np
from scipy.special import log_softmax, logsumexp


def softmax_log_odds(logits: np.ndarray) -> np.ndarray:
    """Each label against all the others. Both arrays are (texts, labels)."""
    log_p = log_softmax(logits, axis=1)
    top = np.arange(len(logits)), logits.argmax(axis=1)
    others = log_p.copy()
    others[top] = -np.inf
    log_rest = np.log1p(-np.exp(others))
    log_rest[top] = logsumexp(others, axis=1)  # Only the likeliest label's 1 - p can round to 0.
    return log_p - log_rest
