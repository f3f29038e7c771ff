"""Measures and calibrates a classifier in training, on texts that it has not learned from."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.network import BagNetwork
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Calibration, Sample, calibrate, to_probabilities
from lexloom.models.labelling.labels import Labels
from lexloom.models.labelling.scores import log_losses
from lexloom.models.labelling.thresholds import Answers, possible_answers
from lexloom.runtime.threads import spans
from lexloom.text.features import Bags

_BLOCK_LOGITS = 2**18
# A calibration is fitted to this many logits, or to this many texts if that is more.
_SAMPLE_LOGITS, _SAMPLE_TEXTS = 2**20, 200

Splits = list[tuple[Any, BagNetwork]]  # Training data that has a `valid`, and what it trained.


class Validation(NamedTuple):
    """Texts to validate on: given ones, held-out ones, or a fold."""

    bags: Bags  # With each word's subwords, since training has not folded them in.
    labels: Labels
    weights: np.ndarray
    chosen: np.ndarray  # The texts' places among those that they were taken from.
    sharpening: float = 1.0  # Of the gain, where new texts are known to be easier than these.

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
        bags, labels, weights, *_ = self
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
    answers: list[Answers]  # Only where a precision is asked for.


def samples(splits: Splits) -> Iterator[Sample]:
    """The first is large enough to calibrate on."""
    blocks = chain.from_iterable(data.valid.samples(network) for data, network in splits)
    first = [next(blocks)]
    wanted = max(_SAMPLE_LOGITS // first[0].logits.shape[1], _SAMPLE_TEXTS)
    while sum(len(one.logits) for one in first) < wanted and (block := next(blocks, None)):
        first.append(block)
    return chain([Sample.joined(first)], blocks)


def score(splits: Splits, serving: Splits | None = None) -> ValidationScores:
    """Of the networks together, each on its own texts. The calibration may be `serving` others."""
    multi_label, gain = splits[0][0].labels.multi_label, defaults.gain(splits[0][0].descent)
    first = next(blocks := samples(splits))
    calibration, none = calibrate(first, multi_label, gain), first.logits.shape[1]
    calibration = calibration._replace(gain=calibration.gain * splits[0][0].valid.sharpening)
    given, likeliest, passed = np.zeros((3, none + 1), np.int64)
    sizes = np.concatenate([np.diff(data.valid.labels.offsets) for data, _ in splits])
    floor = defaults.floor(calibration.threshold, int((sizes == 0).sum()), len(sizes))
    losses, answers, right, served = [], [], 0, calibration
    if serving:
        served = calibration.carried_over(first.logits, next(samples(serving)).logits, multi_label)
    for values, truth, _ in chain([first], blocks):
        rows, top = np.arange(len(values)), values.argmax(axis=1)
        to_probabilities(calibration, multi_label, values)
        losses.append(log_losses(values, truth, multi_label))
        if splits[0][0].run.options.precision is not None:
            answers.append(possible_answers(values, truth, multi_label))
        top[values[rows, top] < floor] = none
        truth = np.c_[truth, ~truth.any(axis=1) & bool(floor)]
        right += int(truth[rows, top].sum())
        given += truth.sum(axis=0)
        likeliest += np.bincount(top, minlength=len(given))
        passed[:none] += (values >= calibration.threshold).sum(axis=0)
    loss = float(sum(map(np.sum, losses)) / max(sum(map(len, losses)), 1))
    counts = len(sizes), given, likeliest, passed + likeliest
    return ValidationScores(served, loss, right / max(len(sizes), 1), *counts, answers)
