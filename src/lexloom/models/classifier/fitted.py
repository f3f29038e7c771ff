"""What a classifier keeps of its training."""

from dataclasses import dataclass

import numpy as np
from numpy import float32

from lexloom.models.bag.fitted import FittedBag, rounded, shareable_phrases, with_subwords_folded
from lexloom.models.bag.network import BagNetwork
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learning.trainer import Trainer
from lexloom.models.labelling.labels import Label
from lexloom.models.labelling.thresholds import threshold_to_save
from lexloom.models.pretrained import carry_over
from lexloom.nn.pooling import WEIGHTED
from lexloom.runtime.spill import blocks
from lexloom.text.features import Features


@dataclass(frozen=True, eq=False)
class Fitted(FittedBag):
    classes: list[Label]
    multi_label: bool
    indicator: bool  # Whether its labels came as an indicator matrix, as its predictions then do.
    calibration: Calibration  # Its shift is in the bias already.
    prior: np.ndarray
    word_vectors: np.ndarray | None  # Only where they are not the network's own rows.
    subwords_in_vectors: bool = False  # Whether a word's subwords bear on its vector's direction.

    @classmethod
    def of(cls, trainer: Trainer) -> "Fitted":
        data, network, scores = trainer.data, trainer.network, trainer.scores()
        calibration = scores.calibration if scores else Calibration(defaults.gain(data.descent))
        features, labels, weights = data.features, data.labels, data.weights
        shareable = shareable_phrases(features, data.examples, trainer.counts.texts)
        subwords, word_vectors, confidence = data.examples[1:3], None, None
        if trainer.pretrained:
            features, network, word_vectors = _with_pretrained_words(trainer)
            subwords = features.subwords_of(features.vocabulary.spellings)
        elif network.pooling == WEIGHTED:
            confidence = rounded(trainer.counts.confidence())
        network = with_subwords_folded(network, *subwords)
        prior, unlabelled = np.zeros(len(labels.classes)), 0
        for part, own in zip(labels.blocks(), blocks(weights), strict=True):
            prior += np.bincount(part.ids, own[part.owners], len(prior))
            unlabelled += int(np.count_nonzero(own[np.diff(part.offsets) == 0]))
        prior = (
            np.minimum(prior / weights.sum(dtype=float), 1)
            if labels.multi_label
            else prior / prior.sum()
        )
        floor = defaults.floor(calibration.threshold, unlabelled, int(np.count_nonzero(weights)))
        if (precision := data.run.options.precision) is not None:
            floor = threshold_to_save(scores.answers if scores else [], precision)
            calibration = calibration._replace(threshold=floor)
        return cls(
            features,
            network._replace(bias=network.bias + float32(calibration.shift / calibration.gain)),
            confidence,
            shareable,
            labels.classes,
            labels.multi_label,
            labels.indicator,
            calibration._replace(shift=0.0, floor=floor),
            prior.astype(float32),
            word_vectors,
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
        every_text = data.run.spill.join([data.train, data.held_out], np.int64)
        output = transfer.output(data, network, every_text)
        return features, *transfer.added_to(grown, output)
    table.values[words : words + extra] = carry_over(pretrained, table.values[:words])
    return features, grown, None
