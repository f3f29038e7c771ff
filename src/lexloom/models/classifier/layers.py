"""The values that a classifier's layers start from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lexloom.models.pretrained import Matched

# Large enough for the classic network to leave its starting saddle within its 400 epochs.
_TEXTBOOK_SPREAD = 0.1


def initial_table(
    options: Mapping[str, Any], rows: int, units: int, pretrained: Matched | None
) -> tuple[np.ndarray, np.ndarray]:
    """A table for every feature, and the output layer after it."""
    random, dim = np.random.default_rng(options["seed"]), options["dim"]
    output = random.standard_normal((dim, units))
    if options["pooling"] == "weighted":
        # A zero table before an orthonormal layer learns just as rows of evidence would.
        left, _, right = np.linalg.svd(output, full_matrices=False)
        table, output = np.zeros((rows, dim), np.float32), left @ right
    else:
        table = random.standard_normal((rows, dim), np.float32) * np.float32(_TEXTBOOK_SPREAD)
        output /= np.sqrt(dim)
    if pretrained:
        table[np.flatnonzero(pretrained.found)] = pretrained.rows[pretrained.found]
    return table, output.astype(np.float32)


def whitening(pretrained: Matched, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre of the corpus's pretrained vectors, and a map that evens out their directions.

    Plain SGD learns slowly from vectors that all point much the same way, as published ones do.
    """
    rows = pretrained.rows[pretrained.found].astype(np.float64)
    shares = np.sqrt(counts[pretrained.found])
    shares /= shares.sum()
    centre = shares @ rows if len(rows) > 2 * rows.shape[1] else np.zeros(rows.shape[1])
    spreads, directions = np.linalg.eigh((rows - centre).T * shares @ (rows - centre))
    scales = (np.maximum(spreads, 0) + spreads.mean() + 1e-20) ** -0.5
    scales /= np.sqrt((spreads * scales**2).sum()) or 1  # So that a typical row has length 1.
    return centre.astype(np.float32), (directions * scales).astype(np.float32)
