"""Measures and calibrates a classifier in training, on texts that it has not learned from."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.network import BagNetwork
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration, Sample, calibrate, to_probabilities
from lexloom.models.labelling.labels import Labels
from lexloom.models.labelling.scores import log_losses
from lexloom.runtime.threads import spans
from lexloom.text.features import Bags

_BLOCK_LOGITS = 2**18
# A calibration is fitted to this many logits, or to this many texts if that is more.
_SAMPLE_LOGITS, _SAMPLE_TEXTS = 2**20, 200


class Validation(NamedTuple):
    """Texts to validate on: given ones, held-out ones, or a fold."""

    bags: Bags  # With each word's subwords, since training has not folded them in.
    labels: Labels
    weights: np.ndarray
    chosen: np.ndarray  # The texts' places among those that they were taken from.

    @classmethod
    def of(
        cls, chosen: np.ndarray, examples: Examples, labels: Labels, weights: np.ndarray
    ) -> "Validation":
        return cls(examples.gather(chosen), labels.of_texts(chosen), weights[chosen], chosen)

    def identity(self) -> list[np.ndarray]:
        rows, offsets, *_ = self.bags
        return [rows[: offsets[-1]], offsets, self.labels.ids]

    def samples(self, network: BagNetwork) -> Iterator[Sample]:
        """The network's logits beside the truth, a block of texts at a time."""
        bags, labels, weights, _ = self
        columns = len(network.bias) if labels.multi_label else max(len(network.bias), 2)
        for start, stop in spans(len(weights), max(_BLOCK_LOGITS // columns, 1)):
            block = bags._replace(offsets=bags.offsets[start:], missing=bags.missing[start:stop])
            truth = labels.matrix(start, stop, columns)
            yield Sample(network.logits(block, columns), truth, weights[start:stop])


class ValidationScores(NamedTuple):
    calibration: Calibration
    loss: float
    accuracy: float  # Of each text's first answer, which is a label or none.
    texts: int
    # For each label, and last for none: the texts that have it, and that get it as that answer.
    given: np.ndarray
    likeliest: np.ndarray
    predicted: np.ndarray  # How often it was the likeliest or reached the threshold.


def first_sample(samples: Iterable[Sample]) -> Sample:
    """Take enough of them to calibrate on."""
    taken, texts = [], 0
    for sample in samples:
        taken.append(sample)
        texts += len(sample.logits)
        if texts >= max(_SAMPLE_LOGITS // sample.logits.shape[1], _SAMPLE_TEXTS):
            break
    return Sample.joined(taken)


def score(pairs: list[tuple[Validation, BagNetwork]], default_gain: float) -> ValidationScores:
    """Of the networks together, each on its own texts."""
    multi_label = pairs[0][0].labels.multi_label
    samples = chain.from_iterable(valid.samples(network) for valid, network in pairs)
    first = first_sample(samples)
    calibration, none = calibrate(first, multi_label, default_gain), first.logits.shape[1]
    given, likeliest, passed = np.zeros((3, none + 1), np.int64)
    sizes = np.concatenate([np.diff(valid.labels.offsets) for valid, _ in pairs])
    floor = defaults.floor(calibration.threshold, int((sizes == 0).sum()), len(sizes))
    losses, right = [], 0
    for values, truth, _ in chain([first], samples):
        rows, top = np.arange(len(values)), values.argmax(axis=1)
        to_probabilities(calibration, multi_label, values)
        losses.append(log_losses(values, truth, multi_label))
        top[values[rows, top] < floor] = none
        truth = np.c_[truth, ~truth.any(axis=1) & bool(floor)]
        right += int(truth[rows, top].sum())
        given += truth.sum(axis=0)
        likeliest += np.bincount(top, minlength=len(given))
        passed[:none] += (values >= calibration.threshold).sum(axis=0)
    loss = float(sum(map(np.sum, losses)) / max(sum(map(len, losses)), 1))
    counts = len(sizes), given, likeliest, passed + likeliest
    return ValidationScores(calibration, loss, right / max(len(sizes), 1), *counts)
