"""Texts that a classifier is measured and calibrated on while it trains."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError
from lexloom.models.classifier.calibration import Calibration, calibrate, to_probabilities
from lexloom.models.classifier.network import BagNetwork, all_logits
from lexloom.models.labelling.labels import Labels, read_labels
from lexloom.models.labelling.scores import log_losses
from lexloom.runtime.threads import spans
from lexloom.text.features import Bags, Features, join_bags
from lexloom.text.inputs import batches

_BLOCK_LOGITS = 2**18  # Held at once, and enough to fit the numbers of a calibration.

Ragged = tuple[np.ndarray, np.ndarray]


class Validation(NamedTuple):
    bags: Bags  # With each word's subwords spelled out, since training has not folded them in.
    labels: Labels
    weights: np.ndarray

    @classmethod
    def given(cls, valid: Any, features: Features, known: Labels, subwords: Ragged) -> "Validation":
        if not isinstance(valid, tuple | list) or len(valid) != 2 or isinstance(valid[0], str):
            raise LexloomError("valid must be a pair: (texts, labels).")
        parts = [features.of_texts(batch) for batch in batches(valid[0], 2**16)]
        if not parts:
            raise LexloomError("The validation data is empty.")
        bags = join_bags(parts)
        labels = read_labels(valid[1], len(bags.missing)).matched_to(known.classes)
        if not known.listed and (np.diff(labels.offsets) != 1).any():
            raise LexloomError(
                "Each training text has one label, so each validation text needs one."
            )
        labels = replace(labels, listed=known.listed)
        # Shuffled, since calibration reads only the start and files are often sorted by label.
        order = np.random.default_rng(0).permutation(len(bags.missing))
        return cls._of(order, bags, labels, np.ones(len(order), float32), subwords)

    @classmethod
    def held_out(
        cls, chosen: np.ndarray, bags: Bags, labels: Labels, weights: np.ndarray, subwords: Ragged
    ) -> "Validation | None":
        return cls._of(chosen, bags, labels, weights, subwords) if len(chosen) else None

    @classmethod
    def _of(
        cls, chosen: np.ndarray, bags: Bags, labels: Labels, weights: np.ndarray, subwords: Ragged
    ) -> "Validation":
        rows, offsets = _pick(bags.rows, bags.offsets, chosen)
        words = len(subwords[1]) - 1  # Other rows take an empty list, added after the last word's.
        pieces, starts = _pick(
            subwords[0], np.r_[subwords[1], subwords[1][-1]], rows.clip(0, words)
        )
        rows, offsets = np.insert(pieces, starts[:-1], rows), starts[offsets] + offsets
        return cls(
            Bags(rows, offsets, bags.known_words[chosen], bags.missing[chosen]),
            Labels(labels.classes, *_pick(labels.ids, labels.offsets, chosen), labels.listed),
            weights[chosen],
        )

    def calibration(self, network: BagNetwork, start: float) -> Calibration:
        size = min(len(self.weights), max(_BLOCK_LOGITS // len(network.bias), 300))
        logits, truth = self._logits(network, 0, size)
        return calibrate(logits, truth, self.weights[:size], self.labels.listed, start)

    def scores(self, network: BagNetwork, calibration: Calibration) -> tuple[float, float]:
        """The loss of the calibrated probabilities, and how often the top label is right."""
        losses, correct = [], 0
        for start, stop in spans(len(self.weights), _BLOCK_LOGITS // len(network.bias)):
            values, truth = self._logits(network, start, stop)
            correct += truth[np.arange(len(truth)), values.argmax(axis=1)].sum()
            to_probabilities(network, calibration, values)
            losses.append(log_losses(values, truth, self.labels.listed))
        return float(np.concatenate(losses).mean()), float(correct / len(self.weights))

    def _logits(self, network: BagNetwork, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """A column for each of the model's labels, and a matrix that marks the true ones."""
        logits = np.zeros((stop - start, max(len(network.bias), 2)), float32)
        bags = self.bags._replace(
            offsets=self.bags.offsets[start:], missing=self.bags.missing[start:]
        )
        all_logits(network, bags, network.room_for_pooled(), logits)
        return logits, self.labels.matrix(start, stop, logits.shape[1])


def _pick(values: np.ndarray, offsets: np.ndarray, chosen: np.ndarray) -> Ragged:
    """The chosen lists of a ragged array."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    picked = np.r_[0, sizes.cumsum()]
    return values[np.repeat(offsets[chosen] - picked[:-1], sizes) + np.arange(picked[-1])], picked
