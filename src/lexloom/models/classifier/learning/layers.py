"""The values that a classifier's layers start from."""

import numpy as np
from numpy import float32

from lexloom.models.bag.network import BagNetwork, Layers
from lexloom.models.bag.tables import FullTable, SparseTable
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.weighting import FeatureCounts
from lexloom.models.pretrained import Matched
from lexloom.nn.pooling import POOLINGS

# Large enough for the classic network to leave its starting saddle within its 400 epochs.
_TEXTBOOK_SPREAD = 0.1


def initial_network(counts: FeatureCounts, pretrained: Matched | None) -> BagNetwork:
    data, rows, units = counts.data, len(counts.texts), counts.data.shape.units
    if data.layout.sparse:
        layers = Layers(_sparse(counts.plus(data.held_out)))
    elif data.layout.output_layer:
        layers = _textbook(data, pretrained)
    else:
        layers = Layers(FullTable(np.zeros((rows, units), float32)))
    # The bias starts at the labels' frequencies, which spares the first steps from learning them.
    shares = (data.labels.counts[-units:] + 0.5) / (len(data.weights) + 1)
    bias = np.log(shares / (1 - shares) if data.shape.sigmoids else shares).astype(float32)
    pooling = POOLINGS.index(data.run.options.pooling)
    return BagNetwork(layers, bias, np.ones(rows, float32), float32(0), pooling)


def _sparse(counts: FeatureCounts) -> SparseTable:
    """Zeros, for each feature and the labels that it has met: of many, those it met most often."""
    features, pairs = counts.data.features, counts.by_label[: counts.data.shape.units].T.tocsr()
    most = np.full(len(features), defaults.LABELS_A_WORD)
    most[features.first_subword :] = defaults.LABELS_A_SUBWORD
    for row in np.flatnonzero(np.diff(pairs.indptr) > most).tolist():
        own = pairs.data[pairs.indptr[row] : pairs.indptr[row + 1]]
        own[own <= np.partition(own, -most[row] - 1)[-most[row] - 1]] = 0
    pairs.eliminate_zeros()
    return SparseTable.of(pairs)._replace(values=np.zeros(pairs.nnz, float32))


def _textbook(data: TrainingData, pretrained: Matched | None) -> Layers:
    """A table for every feature, and the output layer after it."""
    options, rows, dim = data.run.options, len(data.features), data.layout.dim
    random = np.random.default_rng(options.seed)
    output = random.standard_normal((dim, data.shape.units))
    if options.pooling == "weighted":
        # A zero table before an orthonormal layer learns just as rows of evidence would.
        left, _, right = np.linalg.svd(output, full_matrices=False)
        table, output = np.zeros((rows, dim), float32), left @ right
    else:
        table = random.standard_normal((rows, dim), float32) * float32(_TEXTBOOK_SPREAD)
        output /= np.sqrt(dim)
    if pretrained:
        table[np.flatnonzero(pretrained.found)] = pretrained.rows[pretrained.found]
    return Layers(FullTable(table), output.astype(float32))
