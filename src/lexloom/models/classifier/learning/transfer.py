"""Adds what pretrained vectors say to a classifier's own evidence, as far as validation bears out.

The vectors are a dense part beside the evidence. Its output layer is not trained by steps: it is
a discriminant of the texts' pooled vectors, times the weight that gives the least validation loss.
"""

from collections.abc import Sequence

import numpy as np
from numpy import float32

from lexloom.models.classifier.calibration import best_blend
from lexloom.models.classifier.learning.discriminant import discriminant
from lexloom.models.classifier.learning.trainer import Trainer
from lexloom.models.classifier.learning.validation import Trial, first_sample, picked_bags
from lexloom.models.classifier.network import BagNetwork, Dense, all_pooled
from lexloom.models.pretrained import Matched
from lexloom.models.text_vectors import unit_rows

UNTESTED_WEIGHT = 4.0  # With nothing to validate on. The texts' own margin is twice this.
_MOST_TEXTS = 2**15  # More would not move the discriminant.


class Transfer:
    def __init__(self, pretrained: Matched, trainer: Trainer) -> None:
        self.pretrained, self.weight = pretrained, UNTESTED_WEIGHT
        idf = trainer.counts.idf()[: len(pretrained.rows)]
        idf = np.r_[idf * pretrained.found, np.full(len(pretrained.extra_words), idf.max())]
        rows = unit_rows(np.concatenate([pretrained.rows, pretrained.extra_rows]))
        # The last column sums the weights, which lets an output layer subtract a centre.
        self.table = (np.c_[rows, np.ones(len(rows))] * idf[:, None]).astype(float32)
        self._own_table = self.table[: len(pretrained.rows)]
        self._outputs: dict[Trainer, np.ndarray] = {}

    def output(self, trainer: Trainer, chosen: np.ndarray) -> np.ndarray:
        """The layer that the chosen texts give. A typical one of them gets logits of up to 1."""
        data, units = trainer.data, len(trainer.network.bias)
        chosen = np.random.default_rng(0).permutation(chosen)[:_MOST_TEXTS]
        pooled = np.empty((len(chosen), self.table.shape[1]), float32)
        all_pooled(trainer.network, self._own_table, picked_bags(data.bags, chosen), pooled)
        covered = pooled[:, -1] > 0
        if not covered.any():
            return np.zeros((self.table.shape[1], units), float32)
        means, totals = pooled[covered, :-1] / pooled[covered, -1:], pooled[covered, -1]
        centre, directions = discriminant(means, data.labels.of_texts(chosen[covered]))
        if units < directions.shape[1]:
            directions = (directions[:, 1:] - directions[:, :1]) / 2
        typical = np.median(np.linalg.norm(means - centre, axis=1) * totals) or 1
        return (np.vstack([directions, -centre @ directions]) / typical).astype(float32)

    def weigh(self, trainers: Sequence[Trainer]) -> list[Trial]:
        """Choose the weight, and give the trainers' trials with the vectors at that weight."""
        for trainer in set(trainers) - self._outputs.keys():
            self._outputs[trainer] = self.output(trainer, trainer.data.train)

        def trials(weight: float) -> list[Trial]:
            return [
                Trial(self._beside(one.network, self._outputs[one] * float32(weight)), valid)
                for one in trainers
                if (valid := one.data.valid)
            ]

        alone, both = (
            first_sample(block for trial in trials(weight) for block in trial.blocks())
            for weight in (0, 1)
        )
        multi_label = trainers[0].data.labels.multi_label
        self.weight = best_blend(alone, both.logits - alone.logits, multi_label)
        return trials(self.weight)

    def _beside(self, network: BagNetwork, output: np.ndarray) -> BagNetwork:
        return network._replace(dense=Dense(self._own_table, output))
