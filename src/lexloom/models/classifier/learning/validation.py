"""Measures and calibrates a classifier in training, on texts that it has not learned from."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration, Sample, calibrate, to_probabilities
from lexloom.models.classifier.network import BagNetwork, all_logits
from lexloom.models.labelling.labels import Labels
from lexloom.models.labelling.scores import log_losses
from lexloom.runtime.threads import spans
from lexloom.text.features import Bags
from lexloom.text.ragged import pick

_BLOCK_LOGITS = 2**18
# A calibration is fitted to this many logits, or to this many texts if that is more.
_SAMPLE_LOGITS, _SAMPLE_TEXTS = 2**20, 200

Ragged = tuple[np.ndarray, np.ndarray]


class Validation(NamedTuple):
    bags: Bags  # With each word's subwords spelled out, since training has not folded them in.
    labels: Labels
    weights: np.ndarray
    chosen: np.ndarray  # The texts' places among those that they were taken from.

    @classmethod
    def of(
        cls, chosen: np.ndarray, bags: Bags, labels: Labels, weights: np.ndarray, subwords: Ragged
    ) -> "Validation":
        bags = picked_bags(bags, chosen)
        rows, offsets = bags.rows, bags.offsets
        words = len(subwords[1]) - 1  # Other rows take an empty list, added after the last word's.
        pieces, starts = pick(subwords[0], np.r_[subwords[1], subwords[1][-1]], rows.clip(0, words))
        rows, offsets = np.insert(pieces, starts[:-1], rows), starts[offsets] + offsets
        bags = bags._replace(rows=rows, offsets=offsets)
        return cls(bags, labels.of_texts(chosen), weights[chosen], chosen)


class Trial(NamedTuple):
    """A network, and texts that it has not learned from."""

    network: BagNetwork
    valid: Validation

    def blocks(self) -> Iterator[Sample]:
        network, (bags, labels, weights, _) = self
        columns = len(network.bias) if labels.multi_label else max(len(network.bias), 2)
        for start, stop in spans(len(weights), max(_BLOCK_LOGITS // columns, 1)):
            logits = np.empty((stop - start, columns), float32)
            part = bags._replace(offsets=bags.offsets[start:], missing=bags.missing[start:])
            all_logits(network, part, network.room_for_pooled(), logits)
            yield Sample(logits, labels.matrix(start, stop, columns), weights[start:stop])


class Assessment(NamedTuple):
    calibration: Calibration
    loss: float
    right: np.ndarray  # For each text, whether its first answer, a label or none, is a true one.
    # For each label, and last for none: the texts that have it, and that get it as that answer.
    given: np.ndarray
    likeliest: np.ndarray
    predicted: np.ndarray  # How often it was the likeliest or reached the threshold.

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / max(len(self.right), 1))


def first_sample(blocks: Iterator[Sample]) -> Sample:
    """Take enough of the blocks to calibrate on."""
    taken, texts = [], 0
    for block in blocks:
        taken.append(block)
        texts += len(block.logits)
        if texts >= max(_SAMPLE_LOGITS // block.logits.shape[1], _SAMPLE_TEXTS):
            break
    return Sample(*map(np.concatenate, zip(*taken, strict=True)))


def assess(trials: Sequence[Trial], default_gain: float) -> Assessment:
    multi_label = trials[0].valid.labels.multi_label
    blocks = chain.from_iterable(trial.blocks() for trial in trials)
    sample = first_sample(blocks)
    calibration = calibrate(sample, multi_label, default_gain)
    none = sample.logits.shape[1]
    given, likeliest, predicted = np.zeros((3, none + 1), np.int64)
    sizes = np.concatenate([np.diff(trial.valid.labels.offsets) for trial in trials])
    floor = defaults.floor(calibration.threshold, int((sizes == 0).sum()), len(sizes))
    losses, right = [], []
    for values, truth, _ in chain([sample], blocks):
        rows, top = np.arange(len(values)), values.argmax(axis=1)
        to_probabilities(calibration, multi_label, values)
        losses.append(log_losses(values, truth, multi_label))
        top[values[rows, top] < floor] = none
        truth = np.c_[truth, ~truth.any(axis=1) & bool(floor)]
        right.append(truth[rows, top])
        given += truth.sum(axis=0)
        likeliest += np.bincount(top, minlength=len(given))
        predicted[:none] += (values >= calibration.threshold).sum(axis=0)
    loss = float(sum(map(np.sum, losses)) / max(sum(map(len, losses)), 1))
    return Assessment(
        calibration, loss, np.concatenate(right), given, likeliest, predicted + likeliest
    )


def picked_bags(bags: Bags, chosen: np.ndarray) -> Bags:
    rows, offsets = pick(bags.rows, bags.offsets, chosen)
    return Bags(rows, offsets, bags.known_words[chosen], bags.missing[chosen])
