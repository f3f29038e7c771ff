"""Turns texts and labels into a classifier's training data."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.classifier import defaults
from lexloom.models.classifier.examples import LabelledBags
from lexloom.models.classifier.validation import Validation
from lexloom.models.labelling.labels import Labels, example_weights, read_labels
from lexloom.text.corpus import Corpus, read_corpus
from lexloom.text.features import Features
from lexloom.text.selection import select_features
from lexloom.training.checks import check_size, check_words_left
from lexloom.training.holdout import hold_out
from lexloom.training.run import Run


class TrainingData(NamedTuple):
    features: Features
    word_counts: np.ndarray
    labels: Labels
    examples: LabelledBags
    missing: np.ndarray
    train: np.ndarray  # The examples that the epochs run over.
    held_out: np.ndarray  # The others, which are learned from at the end.
    valid: Validation | None
    shape: defaults.Shape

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


def prepare(run: Run, texts: Any, labels: Any, valid: Any, sample_weight: Any) -> TrainingData:
    options = run.options
    corpus = read_corpus(
        texts, run.tokenizer(), options["threads"], max_tokens=options["max_tokens"]
    )
    run.shareable = corpus.shareable()
    count = len(corpus.offsets) - 1
    if not len(corpus.ids):
        cause = "every text is empty" if count else "the data is empty"
        raise LexloomError(f"There is no text to train on: {cause}.")
    known = read_labels(labels, count)
    if len(known.classes) < 2:
        found = f"only the label {known.classes[0]!r}" if known.classes else "no label"
        raise LexloomError(f"A classifier needs at least two labels, and the data has {found}.")
    weights = example_weights(known, options["class_weight"], sample_weight)
    if not isinstance(options["class_weight"], str | None):
        plain = {str(label): float(weight) for label, weight in options["class_weight"].items()}
        options["class_weight"] = run.given["class_weight"] = plain
    weights[np.diff(corpus.offsets) == 0] = 0  # An empty text teaches nothing.

    binary = len(known.classes) == 2 and not known.listed
    shape = defaults.Shape.of(corpus, 1 if binary else len(known.classes))
    features = _choose_features(run, corpus, shape)
    bags = features.of_corpus(corpus, options["threads"])
    targets, target_offsets = known.ids, known.offsets
    if binary:  # One unit, which is on for the second label.
        targets, target_offsets = np.zeros(known.ids.sum(), np.int32), np.r_[0, known.ids.cumsum()]
    subwords = features.subwords_of(features.vocabulary.spellings)
    scales = np.empty(count, np.float32)
    examples = LabelledBags(
        bags.rows, bags.offsets, *subwords, targets, target_offsets, scales, weights
    )

    if valid is not None:
        options["valid_fraction"], held_out = 0.0, np.zeros(0, np.int64)
        validation: Validation | None = Validation.given(valid, features, known, subwords)
    else:
        run.default(valid_fraction=defaults.valid_fraction(shape))
        # Each label's first text stays, so that every label is learned from the start.
        firsts = known.owners[np.unique(known.ids, return_index=True)[1]]
        keep = np.r_[firsts, np.flatnonzero(weights == 0)]
        sizes = np.ones(count)
        distinct, held_out = hold_out(
            corpus, sizes, options["valid_fraction"], options["seed"], keep
        )
        validation = Validation.held_out(distinct, bags, known, weights, subwords)
    training = weights > 0
    training[held_out] = False
    if not training.any():
        raise LexloomError("Every text is empty or has the weight 0: nothing is left to learn.")
    counts = corpus.counts[: len(features.vocabulary)]
    train = np.flatnonzero(training)
    return TrainingData(
        features, counts, known, examples, bags.missing, train, held_out, validation, shape
    )


def _choose_features(run: Run, corpus: Corpus, shape: defaults.Shape) -> Features:
    options = run.options
    if run.pretrained is not None and not uses_evidence(run, shape.units):
        run.default(subwords=False)  # Their rows would be added to the given vectors.
    run.default(**defaults.for_features(shape))
    check_words_left(int((corpus.counts >= options["min_count"]).sum()), options["min_count"])
    if run.pretrained is not None:
        run.default(dim=run.pretrained.dim)
    elif options["pooling"] != "weighted":
        run.default(dim=min(max(16, shape.units), 128))
    run.default(dim=shape.units if shape.units <= defaults.WIDEST_EVIDENCE else 256)
    width = shape.units if uses_evidence(run, shape.units) else options["dim"]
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


def uses_evidence(run: Run, units: int) -> bool:
    """Whether each feature's row is its evidence for the labels, with no output layer after it."""
    if run.options["pooling"] != "weighted":
        return False
    if run.pretrained is not None:
        return units <= defaults.WIDEST_EVIDENCE
    return bool(run.options["dim"] == units)
