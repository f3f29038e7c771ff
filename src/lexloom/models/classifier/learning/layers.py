"""The values that a classifier's layers start from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import Layout, TrainingData
from lexloom.models.classifier.learning.weighting import FeatureCounts
from lexloom.models.classifier.network import BagNetwork, Dense
from lexloom.models.classifier.sparse import SparseEvidence, ragged_matrix
from lexloom.models.pretrained import Matched
from lexloom.nn.pooling import POOLINGS

# Large enough for the classic network to leave its starting saddle within its 400 epochs.
_TEXTBOOK_SPREAD = 0.1


def initial_network(
    data: TrainingData, options: Mapping[str, Any], pretrained: Matched | None
) -> BagNetwork:
    rows, units, layout = len(data.features), data.shape.units, data.layout
    independent = units == 1 or data.labels.multi_label
    # The bias starts at the labels' frequencies, which spares the first steps from learning them.
    shares = (np.bincount(data.examples.targets, minlength=units) + 0.5) / (len(data.sizes) + 1)
    return BagNetwork(
        evidence=np.zeros((rows, units), np.float32) if layout is Layout.EVIDENCE else None,
        sparse=_sparse(data) if layout is Layout.SPARSE else None,
        dense=_dense(options, rows, units, pretrained) if layout is Layout.DENSE else None,
        bias=np.log(shares / (1 - shares) if independent else shares).astype(np.float32),
        squared_weights=np.ones(rows, np.float32),
        missing_squared_weight=np.float32(0),
        pooling=POOLINGS.index(options["pooling"]),
        independent=independent,
    )


def _sparse(data: TrainingData) -> SparseEvidence:
    """Zeros, for each feature and the labels that it has met: of many, those it met most often."""
    features, pairs = data.features, _pair_counts(data)
    most = np.full(len(features), defaults.LABELS_A_WORD)
    most[features.first_subword :] = defaults.LABELS_A_SUBWORD
    for row in np.flatnonzero(np.diff(pairs.indptr) > most).tolist():
        own = pairs.data[pairs.indptr[row] : pairs.indptr[row + 1]]
        own[own <= np.partition(own, -most[row] - 1)[-most[row] - 1]] = 0
    pairs.eliminate_zeros()
    return SparseEvidence.of_matrix(pairs)._replace(values=np.zeros(pairs.nnz, np.float32))


def _pair_counts(data: TrainingData) -> Any:
    counts = FeatureCounts(data)
    counts.add(np.r_[data.train, data.held_out])
    lists = counts.by_label[: data.shape.units]
    (rows, texts), offsets = np.hstack(lists), np.cumsum([0, *(one.shape[1] for one in lists)])
    return ragged_matrix(rows, offsets.astype(np.int32), len(data.features), texts).T.tocsr()


def _dense(options: Mapping[str, Any], rows: int, units: int, pretrained: Matched | None) -> Dense:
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
    return Dense(table, output.astype(np.float32))
