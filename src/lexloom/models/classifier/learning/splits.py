"""Decides what a classifier is validated on: given texts, held-out ones, or each fold in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.bag.data import read_validation
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.data import TrainingData
from lexloom.models.classifier.learning.validation import Validation
from lexloom.models.labelling.labels import read_labels
from lexloom.runtime.spill import blocks
from lexloom.training.holdout import deal_folds, hold_out

_OF_EACH_RARE = 3  # Texts of a rare label that are held out, to see whether it is ever predicted.
FEW_RARE = 4  # With more rare labels than this, doing so would skew the scores.


def split(data: TrainingData, valid: Any) -> TrainingData:
    if valid is not None and (validation := _given(data, valid)):
        return data._replace(valid=validation, settings=data.settings._replace(valid_fraction=0.0))
    if data.settings.valid_fraction:
        return _with_held_out(data)
    if data.run.options.valid_fraction is not None:
        return data
    folds = tuple(into_folds(data, defaults.folds(data.shape)))
    return data._replace(folds=folds) if can_validate(folds) else data


def _given(data: TrainingData, valid: Any) -> Validation | None:
    examples, chosen = read_validation(data.run, data.corpus, data.features, valid)
    labels = read_labels(valid[1], len(examples.sizes)).matched_to(data.labels.classes)
    if not data.labels.multi_label and (np.diff(labels.offsets) != 1).any():
        raise LexloomError("Each training text has one label, so each validation text needs one.")
    labels = replace(labels, multi_label=data.labels.multi_label)
    weights = np.ones(len(examples.sizes), np.float32)
    return Validation.of(chosen, examples, labels, weights) if len(chosen) else None


def _with_held_out(data: TrainingData) -> TrainingData:
    labels, weights, seed = data.labels, data.weights, data.run.options.seed
    # Each label's first text stays, so that every label is learned from the start.
    keep = np.r_[labels.first_texts(), np.flatnonzero(weights == 0)]
    probes = np.zeros(0, np.int64)
    if 0 < labels.rare.sum() <= FEW_RARE:
        random, parts = np.random.default_rng(seed), map(labels.texts_by_label, blocks(data.train))
        copies = ([own.copy() for own in compress(part, labels.rare)] for part in parts)
        rare = (random.permutation(np.concatenate(own)) for own in zip(*copies, strict=True))
        probes = np.concatenate([own[: min(_OF_EACH_RARE, len(own) // 3)] for own in rare])
    fraction, ones = data.settings.valid_fraction, np.broadcast_to(1.0, len(weights))
    distinct, held_out = hold_out(data.corpus, ones, fraction, seed, keep, probes)
    if not len(distinct):
        return data
    return data._replace(
        train=data.run.spill.without(data.train, held_out),
        held_out=held_out,
        valid=Validation.of(distinct, data.examples, labels, weights),
    )


def into_folds(data: TrainingData, count: int, copies: bool = False) -> Iterator[Any]:
    """The data once for each fold, whose distinct texts, or all with `copies`, it validates on."""
    labels, train = data.labels, data.train
    strata = np.full(len(data.weights), -1)
    strata[labels.owners] = labels.ids
    fold_of, distinct = deal_folds(data.corpus, train, strata, count, data.run.options.seed)
    for fold in np.unique(fold_of):
        if len(rest := train[fold_of != fold]):
            # A label that the rest lacks is to this fold what a new label is to the model.
            learned = np.isin(labels.ids, labels.ids[np.isin(labels.owners, rest)])
            known = replace(labels, ids=np.where(learned, labels.ids, len(labels.classes)))
            chosen = train[(fold_of == fold) & (distinct | copies)]
            valid = Validation.of(chosen, data.examples, known, data.weights)
            yield data._replace(train=rest, valid=valid)


def can_validate(folds: Sequence[Any]) -> bool:
    known = sum(np.sum(one.valid.labels.ids < len(one.labels.classes)) for one in folds)
    return bool(known >= defaults.FEWEST_VALIDATED)
