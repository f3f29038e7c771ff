"""Texts that a classifier is measured and calibrated on while it trains."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError
from lexloom.models.classifier.calibration import Calibration, calibrate
from lexloom.models.classifier.network import Network, all_logits
from lexloom.models.labelling.labels import Labels, read_labels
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

    def calibration(self, network: Network, start: float) -> Calibration:
        size = min(len(self.weights), max(_BLOCK_LOGITS // len(network.bias), 300))
        several = network.independent and len(network.bias) > 1
        return calibrate(*self._logits(network, 0, size), self.weights[:size], several, start)

    def scores(self, network: Network, calibration: Calibration) -> tuple[float, float]:
        """The loss of the calibrated probabilities, and how often the top label is right."""
        loss = correct = scored = 0.0
        for start, stop in spans(len(self.weights), _BLOCK_LOGITS // len(network.bias)):
            logits, truth = self._logits(network, start, stop)
            correct += truth[np.arange(len(truth)), logits.argmax(axis=1)].sum(dtype=float)
            logits = logits * float32(calibration.gain) + float32(calibration.shift)
            if network.independent and len(network.bias) > 1:
                logits += calibration.bend * np.maximum(logits - calibration.knee, 0)
                losses = np.log1p(np.exp(-np.minimum(abs(logits), 50))) + np.maximum(logits, 0)
                losses = (losses - truth * logits).sum(axis=1)
            else:
                logits -= logits.max(axis=1, keepdims=True)
                losses = np.log(np.exp(np.maximum(logits, -50)).sum(axis=1))
                losses = (losses - (truth * logits).sum(axis=1))[truth.any(axis=1)]
            loss, scored = loss + losses.sum(dtype=float), scored + len(losses)
        return float(loss / max(scored, 1)), float(correct / len(self.weights))

    def _logits(self, network: Network, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """A column for each of the model's labels, and a matrix that is 1 at the true ones."""
        bags, labels, units = self.bags, self.labels, len(network.bias)
        logits = np.zeros((stop - start, max(units, 2)), float32)
        ragged = bags.rows, bags.offsets[start : stop + 1], bags.missing[start:stop]
        all_logits(network, *ragged, np.empty(len(network.output), float32), logits)
        chosen = slice(labels.offsets[start], labels.offsets[stop])
        owners, ids = labels.owners[chosen] - start, labels.ids[chosen]
        truth = np.zeros_like(logits)
        truth[owners[ids < logits.shape[1]], ids[ids < logits.shape[1]]] = 1
        return logits, truth


def _pick(values: np.ndarray, offsets: np.ndarray, chosen: np.ndarray) -> Ragged:
    """The chosen lists of a ragged array."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    picked = np.r_[0, sizes.cumsum()]
    return values[np.repeat(offsets[chosen] - picked[:-1], sizes) + np.arange(picked[-1])], picked
