"""Finds pretrained vectors that were learned from this data's labels, which no file would say.

A classifier memorises a text through its rare words. So in its vectors, those tell their texts'
labels better than commoner words do. In other vectors they tell no more.
"""

import numpy as np

from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.discriminant import discriminant
from lexloom.models.pretrained import Matched
from lexloom.models.text_vectors import unit_rows
from lexloom.runtime.spill import blocks

_RARE, _COMMONER = (1, 2), (4, 30)  # Times that a word occurs.
_FEWEST_WORDS, _MOST_WORDS = 20, 10_000
_STANDARD_ERRORS = 3.0


def leaks_labels(data: TrainingData, pretrained: Matched) -> bool:
    (rows, offsets, *_), size = data.examples.bags, len(pretrained.rows)
    (counts, last), start = np.zeros((2, size), np.int64), 0
    for block in blocks(rows[: offsets[data.true]]):
        places = np.flatnonzero(block < size)
        np.add.at(counts, block[places], 1)
        last[block[places]], start = start + places, start + len(block)
    words = np.flatnonzero(pretrained.found & (counts > 0) & (counts <= _COMMONER[1]))
    words = np.random.default_rng(0).permutation(words)[:_MOST_WORDS]
    fitted, tested = words[::2], words[1::2]
    groups = [
        (low <= counts[tested]) & (counts[tested] <= high) for low, high in (_RARE, _COMMONER)
    ]
    if min(map(np.count_nonzero, groups)) < _FEWEST_WORDS:
        return False
    texts, vectors = offsets.searchsorted(last, "right") - 1, unit_rows(pretrained.rows)
    centre, directions = discriminant(vectors[fitted], data.labels.of_texts(texts[fitted]))
    answers = np.array([(vector @ directions).argmax() for vector in vectors[tested] - centre])
    truth = data.labels.of_texts(texts[tested])
    right = np.bincount(truth.owners, truth.ids == answers[truth.owners], len(tested))
    rare, commoner = (right[group] for group in groups)
    error = np.sqrt(rare.var() / len(rare) + commoner.var() / len(commoner))
    return bool(rare.mean() - commoner.mean() > _STANDARD_ERRORS * error)
