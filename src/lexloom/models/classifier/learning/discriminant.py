"""Linear discriminant analysis: tells labels apart by texts' vectors."""

import numpy as np

from lexloom.models.bag.tables import ragged_matrix
from lexloom.models.labelling.labels import Labels
from lexloom.models.text_vectors import unit_rows

# The covariance is shrunk towards a sphere as if by this many texts for each of its columns.
_SHRINKAGE = 3.0


def discriminant(vectors: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """A centre, and a column for each label. A vector less the centre, times those, is its scores.

    A score is the cosine with the label's mean after whitening within the labels, but for
    a factor that all of a text's scores share. It is 1 for a vector of length 1 at that mean.
    """
    members = ragged_matrix(labels.ids, labels.offsets, len(labels.classes)).T
    sizes = labels.counts.astype(np.float32)[:, None]
    centre = vectors.mean(axis=0)
    if not labels.multi_label:  # Midway between the labels, however many texts each has.
        centre = (members @ vectors / np.maximum(sizes, 1)).sum(axis=0) / np.count_nonzero(sizes)
    vectors = unit_rows(vectors - centre)
    means = members @ vectors / np.maximum(sizes, 1)
    spread = vectors if labels.multi_label else vectors - means[labels.ids]
    scatter, width = spread.T @ spread, vectors.shape[1]
    sphere = _SHRINKAGE * np.trace(scatter) / len(vectors) + 1e-3
    directions = np.linalg.solve(scatter + sphere * np.eye(width), means.T)
    directions /= np.sqrt(np.maximum((directions * means.T).sum(axis=0), 1e-20))
    size = np.abs((directions * unit_rows(means).T).sum(axis=0)).max()
    return centre.astype(np.float32), (directions / (size or 1)).astype(np.float32)
