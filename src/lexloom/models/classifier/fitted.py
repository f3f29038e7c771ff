"""What a classifier keeps of its training."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learning.extra_words import with_pretrained_words
from lexloom.models.classifier.learning.learner import BagLearner
from lexloom.models.classifier.network import BagNetwork
from lexloom.models.labelling.labels import Label
from lexloom.nn.pooling import WEIGHTED, folded
from lexloom.text.corpus import FEWEST_HOLDERS
from lexloom.text.features import Features


class Fitted(NamedTuple):
    """Each word's row has its subwords folded in, so a known word costs one look-up."""

    features: Features
    network: BagNetwork
    classes: list[Label]
    multi_label: bool
    calibration: Calibration  # Its shift is in the bias already.
    prior: np.ndarray
    word_vectors: np.ndarray | None  # Only where they are not the network's own rows.
    confidence: np.ndarray | None  # In each word's and phrase's row. It plays no part in labels.
    shareable_phrases: np.ndarray | None  # Whether enough texts hold each for a list to show it.

    @classmethod
    def of(cls, learner: BagLearner) -> "Fitted":
        calibration = learner.calibration()
        data, network, counts = learner.data, learner.trainer.network, learner.trainer.counts
        features, labels, subwords = data.features, data.labels, data.subwords
        holders = counts.texts[len(features.vocabulary) : features.first_subword]
        word_vectors = confidence = None
        if learner.pretrained:
            features, network, word_vectors = with_pretrained_words(learner)
            subwords = features.subwords_of(features.vocabulary.spellings)
        elif network.pooling == WEIGHTED:
            confidence = _rounded(counts.confidence())
        network = with_subwords_folded(network, *subwords)
        network = network._replace(
            bias=network.bias + float32(calibration.shift / calibration.gain)
        )
        weights = data.examples.weights
        prior = np.bincount(labels.ids, weights[labels.owners]) / weights.sum(dtype=float)
        prior = np.minimum(prior, 1) if labels.multi_label else prior / prior.sum()
        unlabelled = int(np.count_nonzero(weights[np.diff(labels.offsets) == 0]))
        floor = defaults.floor(calibration.threshold, unlabelled, int(np.count_nonzero(weights)))
        return cls(
            features,
            network,
            labels.classes,
            labels.multi_label,
            calibration._replace(shift=0.0, floor=floor),
            prior.astype(float32),
            word_vectors,
            confidence,
            holders >= FEWEST_HOLDERS,
        )


def with_subwords_folded(network: BagNetwork, rows: np.ndarray, offsets: np.ndarray) -> BagNetwork:
    """What is saved in 16 bits is rounded too, so that a loaded model predicts the same."""
    evidence, sparse, dense = network.evidence, network.sparse, network.dense
    if evidence is not None:
        evidence = _rounded(folded(evidence, rows, offsets))
    elif sparse:
        sparse = sparse.folded(rows, offsets, len(network.bias))
        _rounded(sparse.values)
    elif dense:
        dense = dense._replace(table=folded(dense.table, rows, offsets))
    weights = _rounded(np.sqrt(folded(network.squared_weights[:, None], rows, offsets)[:, 0]))
    return network._replace(
        evidence=evidence, sparse=sparse, dense=dense, squared_weights=weights**2
    )


def fits_16_bits(values: np.ndarray) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) < np.finfo(np.float16).max)


def _rounded(values: np.ndarray) -> np.ndarray:
    if fits_16_bits(values):
        for block in np.array_split(values, values.size // 2**16 + 1):
            block[...] = block.astype(np.float16)
    return values
