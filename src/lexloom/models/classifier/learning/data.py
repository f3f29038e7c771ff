"""Turns texts and labels into a classifier's training data."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lexloom.datasets.label_cells import DECIMAL
from lexloom.errors import LexloomError
from lexloom.models.bag.data import extract_features, read_texts, without_empty_texts
from lexloom.models.bag.defaults import DataSettings
from lexloom.models.bag.examples import Examples
from lexloom.models.bag.steps import Targets
from lexloom.models.classifier import defaults
from lexloom.models.classifier.defaults import ClassifierRun, Layout, Shape
from lexloom.models.classifier.learning.validation import Validation
from lexloom.models.labelling.labels import Labels, example_weights, named_weights, read_labels
from lexloom.runtime.spill import Offsets
from lexloom.text.corpus import Corpus, CorpusSummary
from lexloom.text.features import Features
from lexloom.training.run import GradientSettings

_MANY_NUMBERS = 10


class TrainingData(NamedTuple):
    """All that a trainer needs: the examples, how they are split, and the settings they led to."""

    run: ClassifierRun
    corpus: Corpus
    summary: CorpusSummary
    features: Features
    shape: Shape
    layout: Layout
    settings: DataSettings
    descent: GradientSettings
    examples: Examples
    labels: Labels
    weights: np.ndarray
    true: int  # The examples from this one on have pseudo-labels.
    train: np.ndarray  # The examples that the epochs run over.
    held_out: np.ndarray = np.zeros(0, np.int64)  # The others, which are learned from at the end.
    valid: Validation | None = None
    folds: tuple[Any, ...] = ()  # In place of `valid`: this data again, less a fold each time.

    def targets(self) -> Targets:
        ids, offsets = self.labels.ids, self.labels.offsets
        if self.shape.units < len(self.labels.classes):  # One unit, which is on for the second.
            spool = Offsets(self.run.spill)
            for part in self.labels.blocks():
                spool.add(np.diff(np.r_[0, part.ids.cumsum()][part.offsets]))
            ids, offsets = np.zeros(spool.end, np.int32), spool.array()
        return Targets(ids, offsets, self.weights, self.true)

    def identity(self) -> dict[str, Iterable[np.ndarray]]:
        """What a resumed run must have in common with the one that it goes on from."""
        names = np.array([repr(label) for label in self.labels.classes])
        words, (bags, *subwords, _) = self.features.vocabulary.spellings.keys, self.examples
        return {
            "training data": [
                words,
                names,
                bags.rows,
                bags.offsets,
                *subwords,
                *self.targets()[:3],
            ],
            "validation data": self.valid.identity() if self.valid else [],
        }


def read(run: ClassifierRun, texts: Any, labels: Any, sample_weight: Any) -> TrainingData:
    """The checked data, with every text in training."""
    (corpus, summary), class_weight = read_texts(run, texts), run.options.class_weight
    known = read_labels(labels, len(corpus.offsets) - 1, run.spill)
    if np.count_nonzero(known.counts_with_none) < 2:
        found = f"only the label {known.classes[known.ids[0]]!r}" if len(known.ids) else "no label"
        raise LexloomError(f"A classifier needs at least two labels, and the data has {found}.")
    _suggest_regressor(known)
    weights = example_weights(known, class_weight, sample_weight, run.spill)
    weights = without_empty_texts(corpus, weights)
    if not isinstance(class_weight, str | None):  # A file can hold only names as keys.
        options = replace(run.options, class_weight=named_weights(known, class_weight))
        run = replace(run, options=options)
    return prepare(run, corpus, summary, known, weights)


def _suggest_regressor(labels: Labels) -> None:
    names = [str(label).replace(",", ".") for label in labels.classes]
    if (
        len(names) >= _MANY_NUMBERS
        and not labels.multi_label
        and all(map(DECIMAL.fullmatch, names))
    ):
        are_ids = set(names) == set(map(str, range(len(names))))  # As a label encoder gives.
        logging.getLogger("lexloom").log(
            logging.INFO if are_ids else logging.WARNING,
            "The labels are numbers. If they are amounts, use `lexloom train regressor` "
            "(in Python, TextRegressor).",
        )


def prepare(
    run: ClassifierRun, corpus: Corpus, summary: CorpusSummary, labels: Labels, weights: np.ndarray
) -> TrainingData:
    shape = defaults.shape_of(corpus, labels)
    layout = defaults.layout(run, shape.units)
    settings = defaults.for_data(run, shape, layout)
    width = layout.dim if layout.output_layer else 1 if layout.sparse else shape.units
    features, examples = extract_features(run, corpus, shape, settings, width, shape.units)
    return TrainingData(
        run,
        corpus,
        summary,
        features,
        shape,
        layout,
        settings,
        defaults.for_training(run, shape),
        examples,
        labels,
        weights,
        true=len(weights),
        train=run.spill.flatnonzero(weights),
    )
