"""Adds what pretrained vectors say to a classifier's own evidence, as far as validation bears out.

The vectors' output layer is not trained by steps: it is a linear discriminant of the texts' pooled
vectors, times the weight that gives the least validation loss.
"""

import numpy as np
from numpy import float32

from lexloom.models.bag.network import BagNetwork, Layers, all_pooled
from lexloom.models.bag.tables import FullTable
from lexloom.models.classifier.calibration import best_blend, spread
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.discriminant import discriminant
from lexloom.models.classifier.learning.validation import Splits, samples
from lexloom.models.pretrained import Matched
from lexloom.models.text_vectors import unit_rows
from lexloom.runtime.spill import BLOCK_ITEMS

_UNVALIDATED_WEIGHT = 4.0  # The texts' own margin is twice this.
# A classifier's vectors may have learned from the validation texts' labels, so those cannot weigh
# them. Their logits get this spread beside the others, which is harmless on the same texts.
_SUPERVISED_SPREAD = 0.3
_MOST_TEXTS = 2**15  # More would not move the discriminant.


class Transfer:
    def __init__(self, pretrained: Matched, idf: np.ndarray) -> None:
        self._pretrained = pretrained
        self._weight = _UNVALIDATED_WEIGHT * (_SUPERVISED_SPREAD if pretrained.supervised else 1)
        words, extra = len(pretrained.rows), len(pretrained.extra_rows)
        idf = np.r_[idf[:words] * pretrained.found, np.full(extra, idf[:words].max())]
        rows = unit_rows(np.concatenate([pretrained.rows, pretrained.extra_rows]))
        # The last column sums the weights, which lets an output layer subtract a centre.
        self._table = (np.c_[rows, np.ones(len(rows))] * idf[:, None]).astype(float32)
        self._own_table = FullTable(self._table[:words])
        self._outputs: list[np.ndarray] = []

    def output(self, data: TrainingData, network: BagNetwork, chosen: np.ndarray) -> np.ndarray:
        """The layer that the chosen texts give. A typical one of them gets logits of up to 1."""
        spaced = chosen[:: len(chosen) // BLOCK_ITEMS + 1]
        chosen = np.random.default_rng(0).permutation(spaced)[:_MOST_TEXTS]
        pooled = np.empty((len(chosen), self._table.shape[1]), float32)
        all_pooled(network, self._own_table, data.examples.select(chosen).bags, pooled)
        if not (covered := pooled[:, -1] > 0).any():
            return np.zeros((self._table.shape[1], data.shape.units), float32)
        means, totals = pooled[covered, :-1] / pooled[covered, -1:], pooled[covered, -1]
        centre, directions = discriminant(means, data.labels.of_texts(chosen[covered]))
        if data.shape.units < directions.shape[1]:
            directions = (directions[:, 1:] - directions[:, :1]) / 2
        typical = np.median(np.linalg.norm(means - centre, axis=1) * totals) or 1
        return (np.vstack([directions, -centre @ directions]) / typical).astype(float32)

    def weigh(self, splits: Splits) -> Splits:
        """Choose the weight on the validation texts, and add the vectors to each network."""
        self._outputs = self._outputs or [self.output(*one, one[0].train) for one in splits]

        def blended(weight: float) -> Splits:
            terms = (Layers(self._own_table, one * float32(weight)) for one in self._outputs)
            return [(data, network._replace(pretrained=next(terms))) for data, network in splits]

        alone, both = (next(samples(blended(weight))) for weight in (0, 1))
        own, added = alone.logits, both.logits - alone.logits
        if self._pretrained.supervised:
            self._weight = _SUPERVISED_SPREAD * spread(own) / (spread(added) or 1)
        else:
            self._weight = best_blend(alone, added, splits[0][0].shape.multi_label)
        return blended(self._weight)

    def added_to(self, network: BagNetwork, output: np.ndarray) -> tuple[BagNetwork, np.ndarray]:
        """The final network, which has rows for the extra words already, and its word vectors."""
        given, table = self._pretrained.rows, network.layers.table
        weighed = output * float32(self._weight)
        vectors, words = np.concatenate([given, self._pretrained.extra_rows]), len(given)
        if not isinstance(table, FullTable):  # Folded in, the vectors would fill its sparse rows.
            return network._replace(pretrained=Layers(FullTable(self._table), weighed)), vectors
        # A word's vector moves by the least that would have had the effect of its learned evidence.
        own = table.values[:words] / np.sqrt(network.squared_weights[:words, None])
        moves = own @ np.linalg.pinv(output[:-1] * _UNVALIDATED_WEIGHT, rtol=0.1)
        vectors[:words] += moves * np.linalg.norm(given, axis=1).mean()
        table.values[: len(vectors)] += self._table @ weighed
        return network, vectors
