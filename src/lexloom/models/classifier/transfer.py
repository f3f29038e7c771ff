"""Folds pretrained vectors into a trained classifier."""

import numpy as np
from numpy import float32

from lexloom.models.classifier.learner import BagLearner
from lexloom.models.classifier.network import Network
from lexloom.models.pretrained import carry_over
from lexloom.text.features import Features


def with_pretrained_words(learner: BagLearner) -> tuple[Features, Network, np.ndarray]:
    """Add the words that only the pretrained vectors know, and turn those vectors into evidence."""
    pretrained, old, network = learner.pretrained, learner.data.features, learner.network
    assert pretrained
    words, extra = len(old.vocabulary), len(pretrained.extra_words)
    vocabulary = old.vocabulary.words + pretrained.extra_words
    features = Features(
        old.tokenizer, vocabulary, old.phrases, old.subwords, old.shortest_subword, learner.options
    )

    def with_extra(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([values[:words], rows, values[words:]]).astype(float32)

    weight = np.sqrt(network.mass[words - 1])  # That of the rarest word.
    network = network._replace(mass=with_extra(network.mass, np.full(extra, weight**2)))
    if not len(network.evidence):
        table = with_extra(network.table, carry_over(pretrained, network.table[:words]))
        return features, network._replace(table=table), np.zeros((0, 0), float32)

    # A word's vector moves by the least that would have had the effect of its learned evidence.
    effect = (
        learner.whitened(np.eye(len(network.output)))
        - learner.whitened(np.zeros(len(network.output)))
    ) @ network.output
    own = network.evidence[:words] / np.sqrt(network.mass[:words, None])
    vectors = np.concatenate(
        [pretrained.rows + own @ np.linalg.pinv(effect), pretrained.extra_rows]
    )
    evidence = with_extra(
        network.evidence, weight * learner.whitened(pretrained.extra_rows) @ network.output
    )
    evidence[:words] += network.table @ network.output
    network = network._replace(
        evidence=evidence, table=network.table[:0, :0], output=network.output[:0]
    )
    return features, network, vectors.astype(float32)
