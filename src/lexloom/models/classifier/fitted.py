"""What a classifier keeps of its training."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learner import BagLearner
from lexloom.models.classifier.network import BagNetwork
from lexloom.models.classifier.transfer import with_pretrained_words
from lexloom.models.labelling.labels import Label
from lexloom.nn.pooling import folded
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

    @classmethod
    def of(cls, learner: BagLearner) -> "Fitted":
        data, network, calibration = learner.data, learner.network, learner.calibration()
        features, labels, word_vectors, confidence = data.features, data.labels, None, None
        subwords = data.examples.subwords, data.examples.subword_offsets
        if learner.pretrained:
            features, network, word_vectors = with_pretrained_words(learner)
            subwords = features.subwords_of(features.vocabulary.spellings)
        elif learner.counts:
            confidence = _rounded(learner.counts.confidence())
        evidence, dense = network.evidence, network.dense
        # What is saved in 16 bits is rounded here, so that a loaded model predicts the same.
        weights = _rounded(np.sqrt(folded(network.squared_weights[:, None], *subwords)[:, 0]))
        network = network._replace(
            evidence=None if evidence is None else _rounded(folded(evidence, *subwords)),
            dense=dense and dense._replace(table=folded(dense.table, *subwords)),
            bias=network.bias + float32(calibration.shift / calibration.gain),
            squared_weights=weights**2,
        )
        weights = data.examples.weights
        prior = np.bincount(labels.ids, weights[labels.owners]) / weights.sum(dtype=float)
        prior = np.minimum(prior, 1) if labels.listed else prior / prior.sum()
        decision = labels.listed, calibration._replace(shift=0.0), prior.astype(float32)
        return cls(features, network, labels.classes, *decision, word_vectors, confidence)


def fits_16_bits(values: np.ndarray) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) < np.finfo(np.float16).max)


def _rounded(values: np.ndarray) -> np.ndarray:
    if fits_16_bits(values):
        for block in np.array_split(values, values.size // 2**16 + 1):
            block[...] = block.astype(np.float16)
    return values
