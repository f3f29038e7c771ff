"""Folds pretrained vectors into a trained classifier."""

import numpy as np
from numpy import float32

from lexloom.models.classifier.learner import BagLearner
from lexloom.models.classifier.network import BagNetwork, Dense
from lexloom.models.pretrained import carry_over
from lexloom.text.features import Features


def with_pretrained_words(learner: BagLearner) -> tuple[Features, BagNetwork, np.ndarray | None]:
    """Add the words that only the pretrained vectors know, and turn those vectors into evidence."""
    pretrained, old, network = learner.pretrained, learner.data.features, learner.network
    assert pretrained and network.dense
    table, output = network.dense
    words, extra = len(old.vocabulary), len(pretrained.extra_words)
    vocabulary = old.vocabulary.words + pretrained.extra_words
    features = Features(
        old.tokenizer, vocabulary, old.phrases, old.subwords, old.shortest_subword, learner.options
    )

    def with_extra(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([values[:words], rows, values[words:]]).astype(float32)

    weight = np.sqrt(network.squared_weights[words - 1])  # That of the rarest word.
    network = network._replace(
        squared_weights=with_extra(network.squared_weights, np.full(extra, weight**2))
    )
    if network.evidence is None:
        table = with_extra(table, carry_over(pretrained, table[:words]))
        return features, network._replace(dense=Dense(table, output)), None

    # A word's vector moves by the least that would have had the effect of its learned evidence.
    effect = (
        learner.whitened(np.eye(len(output))) - learner.whitened(np.zeros(len(output)))
    ) @ output
    own = network.evidence[:words] / np.sqrt(network.squared_weights[:words, None])
    vectors = np.concatenate(
        [pretrained.rows + own @ np.linalg.pinv(effect), pretrained.extra_rows]
    )
    evidence = with_extra(
        network.evidence, weight * learner.whitened(pretrained.extra_rows) @ output
    )
    evidence[:words] += table @ output
    return features, network._replace(evidence=evidence, dense=None), vectors.astype(float32)
