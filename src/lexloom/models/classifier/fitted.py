"""What a classifier keeps of its training."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.bag.network import BagNetwork
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learning.trainer import Trainer
from lexloom.models.labelling.labels import Label
from lexloom.models.pretrained import carry_over
from lexloom.nn.pooling import WEIGHTED, folded
from lexloom.text import privacy
from lexloom.text.features import Features


class Fitted(NamedTuple):
    """Each word's row has its subwords folded in, so a known word costs one look-up."""

    features: Features
    network: BagNetwork
    classes: list[Label]
    multi_label: bool
    indicator: bool  # Whether its labels came as an indicator matrix, as its predictions then do.
    calibration: Calibration  # Its shift is in the bias already.
    prior: np.ndarray
    word_vectors: np.ndarray | None  # Only where they are not the network's own rows.
    confidence: np.ndarray | None  # In each word's and phrase's row. It plays no part in labels.
    shareable_phrases: np.ndarray | None  # Whether enough texts hold each for a list to show it.
    subwords_in_vectors: bool = False  # Whether a word's subwords bear on its vector's direction.

    @classmethod
    def of(cls, trainer: Trainer) -> "Fitted":
        data, network, scores = trainer.data, trainer.network, trainer.scores()
        calibration = scores.calibration if scores else Calibration(defaults.gain(data.descent))
        features, labels, weights = data.features, data.labels, data.weights
        common = trainer.counts.texts[: features.first_subword] >= privacy.FEWEST_TEXTS
        shareable = privacy.shareable(*data.examples.bags[:2], len(common), common)
        subwords, word_vectors, confidence = data.examples[1:3], None, None
        if trainer.pretrained:
            features, network, word_vectors = _with_pretrained_words(trainer)
            subwords = features.subwords_of(features.vocabulary.spellings)
        elif network.pooling == WEIGHTED:
            confidence = _rounded(trainer.counts.confidence())
        network = with_subwords_folded(network, *subwords)
        prior = np.bincount(labels.ids, weights[labels.owners], len(labels.classes))
        prior = (
            np.minimum(prior / weights.sum(dtype=float), 1)
            if labels.multi_label
            else prior / prior.sum()
        )
        unlabelled = int(np.count_nonzero(weights[np.diff(labels.offsets) == 0]))
        floor = defaults.floor(calibration.threshold, unlabelled, int(np.count_nonzero(weights)))
        return cls(
            features,
            network._replace(bias=network.bias + float32(calibration.shift / calibration.gain)),
            labels.classes,
            labels.multi_label,
            labels.indicator,
            calibration._replace(shift=0.0, floor=floor),
            prior.astype(float32),
            word_vectors,
            confidence,
            shareable[len(data.features.vocabulary) :],
        )


def _with_pretrained_words(trainer: Trainer) -> tuple[Features, BagNetwork, np.ndarray | None]:
    """With the words that only the vectors know. Last come any vectors that are not its rows."""
    pretrained, data, network = trainer.pretrained, trainer.data, trainer.network
    assert pretrained
    words, extra = len(pretrained.rows), len(pretrained.extra_words)
    features = data.features.with_words(pretrained.extra_words)
    # An extra word weighs what it would as an unknown one. The textbook's words all weigh 1.
    weight = float(network.missing_squared_weight) or 1
    table = network.layers.table.with_zero_rows(words, extra)
    grown = network._replace(
        layers=network.layers._replace(table=table),
        squared_weights=np.insert(network.squared_weights, np.full(extra, words), weight),
    )
    if transfer := trainer.transfer:
        output = transfer.output(data, network, np.r_[data.train, data.held_out])
        return features, *transfer.added_to(grown, output)
    table.values[words : words + extra] = carry_over(pretrained, table.values[:words])
    return features, grown, None


def with_subwords_folded(network: BagNetwork, rows: np.ndarray, offsets: np.ndarray) -> BagNetwork:
    """What is saved in 16 bits is rounded too, so that a loaded model predicts the same."""
    layers = network.layers._replace(table=network.layers.table.folded(rows, offsets))
    if not len(layers.output):
        _rounded(layers.table.values)
    weights = _rounded(np.sqrt(folded(network.squared_weights[:, None], rows, offsets)[:, 0]))
    return network._replace(layers=layers, squared_weights=weights**2)


def fits_16_bits(values: np.ndarray) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) < np.finfo(np.float16).max)


def _rounded(values: np.ndarray) -> np.ndarray:
    if fits_16_bits(values):
        for block in np.array_split(values, values.size // 2**16 + 1):
            block[...] = block.astype(np.float16)
    return values
