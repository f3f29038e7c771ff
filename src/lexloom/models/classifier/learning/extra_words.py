"""Folds pretrained vectors into a trained classifier, with the words that only they know."""

import numpy as np
from numpy import float32

from lexloom.models.classifier.learning.learner import BagLearner
from lexloom.models.classifier.learning.transfer import UNTESTED_WEIGHT
from lexloom.models.classifier.network import BagNetwork, Dense
from lexloom.models.pretrained import carry_over
from lexloom.text.features import Features


def with_pretrained_words(learner: BagLearner) -> tuple[Features, BagNetwork, np.ndarray | None]:
    """The features, the network, and the word vectors where they are not the network's rows."""
    pretrained, data, network = learner.pretrained, learner.data, learner.trainer.network
    assert pretrained
    old, extra = data.features, len(pretrained.extra_words)
    words, vocabulary = len(old.vocabulary), old.vocabulary.words + pretrained.extra_words
    features = Features(
        old.tokenizer, vocabulary, old.phrases, old.subwords, old.shortest_subword, learner.options
    )

    def with_extra(values: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
        return np.insert(values, np.full(extra, words), rows, axis=0)

    # An extra word weighs what it would as an unknown one. The textbook's words all weigh 1.
    squares = with_extra(network.squared_weights, float(network.missing_squared_weight) or 1)
    network = network._replace(squared_weights=squares)
    if dense := network.dense:
        table = with_extra(dense.table, carry_over(pretrained, dense.table[:words]))
        return features, network._replace(dense=Dense(table, dense.output)), None

    transfer = learner.transfer
    assert transfer
    output = transfer.output(learner.trainer, np.r_[data.train, data.held_out])
    vectors = np.concatenate([pretrained.rows, pretrained.extra_rows])
    if sparse := network.sparse:
        sparse = sparse._replace(offsets=with_extra(sparse.offsets, sparse.offsets[words]))
        dense = Dense(transfer.table, output * float32(transfer.weight))
        return features, network._replace(sparse=sparse, dense=dense), vectors

    # A word's vector moves by the least that would have had the effect of its learned evidence.
    own = network.rows[:words] / np.sqrt(squares[:words, None])
    moves = own @ np.linalg.pinv(output[:-1] * UNTESTED_WEIGHT, rtol=0.1)
    vectors[:words] += moves * np.linalg.norm(pretrained.rows, axis=1).mean()
    evidence = with_extra(network.rows, 0)
    evidence[: len(vocabulary)] += transfer.table @ output * float32(transfer.weight)
    return features, network._replace(evidence=evidence), vectors
