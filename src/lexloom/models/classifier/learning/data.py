"""Turns texts and labels into a classifier's training data."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.classifier import defaults
from lexloom.models.classifier.learning.examples import LabelledBags, count_rows
from lexloom.models.classifier.learning.outliers import without_outliers
from lexloom.models.classifier.learning.validation import Validation, picked_bags
from lexloom.models.labelling.labels import Labels, example_weights, named_weights, read_labels
from lexloom.text.corpus import Corpus, read_corpus
from lexloom.text.features import Bags, Features
from lexloom.text.selection import select_features
from lexloom.training.checks import check_size, check_words_left
from lexloom.training.run import Run


class Layout(Enum):
    """The part of the network that the steps train."""

    EVIDENCE, SPARSE, DENSE = range(3)


class TrainingData(NamedTuple):
    features: Features
    word_counts: np.ndarray
    labels: Labels
    bags: Bags
    examples: LabelledBags
    sizes: np.ndarray  # Each example's rows, with its words' subwords.
    shape: defaults.Shape
    layout: Layout
    train: np.ndarray  # The examples that the epochs run over.
    held_out: np.ndarray = np.zeros(0, np.int64)  # The others, which are learned from at the end.
    valid: Validation | None = None
    folds: tuple[Any, ...] = ()  # In place of `valid`: this data again, less a fold each time.

    @property
    def subwords(self) -> tuple[np.ndarray, np.ndarray]:
        return self.examples.subwords, self.examples.subword_offsets

    def of_texts(self, rows: np.ndarray, labels: Labels, weights: np.ndarray) -> "TrainingData":
        """Those texts with these labels and weights, all in training, over the same features."""
        bags = picked_bags(self.bags, rows)
        examples = _examples(bags, self.subwords, labels, weights)
        sizes, train = self.sizes[rows], np.flatnonzero(weights)
        return self._replace(labels=labels, bags=bags, examples=examples, sizes=sizes, train=train)

    def identity(self) -> dict[str, Iterable[np.ndarray]]:
        """What a resumed run must have in common with the one that it goes on from."""
        names = np.array([repr(label) for label in self.labels.classes])
        words, valid, examples = self.features.vocabulary.spellings.keys, self.valid, self.examples
        bags = examples.rows, examples.offsets, examples.subwords, examples.subword_offsets
        targets = examples.targets, examples.target_offsets, examples.weights
        return {
            "training data": [words, names, *bags, *targets],
            "validation data": [*valid.bags, valid.labels.ids] if valid else [],
        }


def read(
    run: Run, texts: Any, labels: Any, sample_weight: Any
) -> tuple[Corpus, Labels, np.ndarray]:
    """The checked texts and labels, and each text's weight."""
    options = run.options
    corpus = read_corpus(
        texts, run.tokenizer(), options["threads"], max_tokens=options["max_tokens"]
    )
    count = len(corpus.offsets) - 1
    if not len(corpus.ids):
        cause = "every text is empty" if count else "the data is empty"
        raise LexloomError(f"There is no text to train on: {cause}.")
    corpus, known = without_outliers(corpus), read_labels(labels, count)
    if len(known.with_none().classes) < 2:
        found = f"only the label {known.classes[0]!r}" if known.classes else "no label"
        raise LexloomError(f"A classifier needs at least two labels, and the data has {found}.")
    weights = example_weights(known, options["class_weight"], sample_weight)
    if not isinstance(options["class_weight"], str | None):
        plain = named_weights(known, options["class_weight"])
        options["class_weight"] = run.given["class_weight"] = plain
    weights[np.diff(corpus.offsets) == 0] = 0  # An empty text teaches nothing.
    if not weights.any():
        raise LexloomError("Every text is empty or has the weight 0: nothing is left to learn.")
    return corpus, known, weights


def prepare(run: Run, corpus: Corpus, labels: Labels, weights: np.ndarray) -> TrainingData:
    """The data, with every text in training."""
    shape, options = defaults.Shape.of(corpus, labels), run.options
    if options["optimizer"] == "auto" and options["pooling"] != "weighted":
        options["optimizer"] = "adamw"
    layout = _choose_layout(run, corpus, shape.units)
    features = _choose_features(run, corpus, shape, layout)
    bags = features.of_corpus(corpus, options["threads"])
    subwords = features.subwords_of(features.vocabulary.spellings)
    examples, sizes = _examples(bags, subwords, labels, weights), np.empty(len(weights), np.int64)
    count_rows(examples, sizes)
    counts, train = corpus.counts[: len(features.vocabulary)], np.flatnonzero(weights)
    return TrainingData(features, counts, labels, bags, examples, sizes, shape, layout, train)


def _examples(
    bags: Bags, subwords: tuple[np.ndarray, np.ndarray], labels: Labels, weights: np.ndarray
) -> LabelledBags:
    targets = labels.ids, labels.offsets
    if len(labels.classes) == 2 and not labels.multi_label:  # One unit, which is on for the second.
        targets = (
            np.zeros(labels.ids.sum(), np.int32),
            np.r_[0, labels.ids.cumsum()][labels.offsets],
        )
    scales = np.empty(len(weights), np.float32)
    return LabelledBags(bags.rows, bags.offsets, *subwords, *targets, scales, weights)


def _choose_layout(run: Run, corpus: Corpus, units: int) -> Layout:
    options, pretrained = run.options, run.pretrained
    if pretrained is not None:
        run.default(dim=pretrained.dim)
    if options["pooling"] != "weighted":
        run.default(dim=min(max(16, units), 128))
        return Layout.DENSE
    plain_steps = options["optimizer"] != "adamw" and not options["weight_decay"]
    sparse = units > defaults.WIDEST_EVIDENCE and plain_steps and not corpus.began_in_format_1
    narrow = sparse or units > defaults.WIDEST_SUMMED_EVIDENCE
    run.default(dim=defaults.NARROW_WIDTH if narrow else units)
    if pretrained is not None:
        return Layout.SPARSE if sparse else Layout.DENSE if narrow else Layout.EVIDENCE
    if options["dim"] == units:
        return Layout.EVIDENCE
    return Layout.SPARSE if sparse and run.given["dim"] is None else Layout.DENSE


def _choose_features(run: Run, corpus: Corpus, shape: defaults.Shape, layout: Layout) -> Features:
    options = run.options
    if run.pretrained is not None and layout is Layout.DENSE:
        run.default(subwords=False)  # Their rows would be added to the given vectors.
    run.default(**defaults.for_features(shape))
    check_words_left(int((corpus.counts >= options["min_count"]).sum()), options["min_count"])
    width = {Layout.EVIDENCE: shape.units, Layout.SPARSE: 1, Layout.DENSE: options["dim"]}[layout]
    lengths = defaults.subword_lengths(shape) if options["subwords"] else (1, 0)
    words, phrases, subwords = select_features(
        corpus,
        ngrams=options["ngrams"],
        subword_lengths=lengths,
        min_count=options["min_count"],
        max_words=options["max_vocab"],
        max_rows=defaults.max_rows(shape, width),
        threads=options["threads"],
    )
    check_size((len(words) + len(phrases) + len(subwords) + shape.units) * width)
    return Features(run.tokenizer(), words, phrases, subwords, lengths[0], options)
