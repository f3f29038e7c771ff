"""Log odds, log(p / (1 - p)), which still rank texts where probabilities round to 0 or 1."""

import numpy as np


def softmax_log_odds(logits: np.ndarray) -> np.ndarray:
    """Each label against all the others. Both arrays are (texts, labels)."""
    if logits.shape[1] < 3:
        return logits - (logits[:, ::-1] if logits.shape[1] == 2 else -np.inf)
    # Only the likeliest label's 1 - p can round to 0, so the others are summed apart from it.
    top = np.arange(len(logits)), logits.argmax(axis=1)
    others = logits - logits[top][:, None]
    others[top] = -np.inf
    second, shares = others.max(axis=1, keepdims=True), np.exp(others)
    odds = others - np.log1p(shares.sum(axis=1, keepdims=True) - shares)
    odds[top] = -second[:, 0] - np.log(np.exp(others - second).sum(axis=1))
    return odds
