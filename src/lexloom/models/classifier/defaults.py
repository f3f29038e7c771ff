"""A classifier's settings, worked out from the shape of its data."""

from typing import NamedTuple

import numpy as np

from lexloom.models.classifier.options import TextClassifierOptions
from lexloom.models.labelling.labels import Labels
from lexloom.text.corpus import Corpus
from lexloom.text.tokenizer import stands_alone
from lexloom.training.run import GradientSettings, Run

ClassifierRun = Run[TextClassifierOptions]

IDF_POWER = 0.5
MISSING_WEIGHT = 0.5  # Beside a word seen once. Unknown features count in the norm.
MARGIN = 8.0  # Up to 14 does as well; with none, skewed labels lose a point.
GAIN = 0.4  # Turns logits learned with that margin into probabilities, when none are held out.
WIDEST_EVIDENCE = 512  # With more labels than this, the evidence is sparse.
WIDEST_SUMMED_EVIDENCE = 4096  # AdamW and decay need full rows: past this, an output layer.
NARROW_WIDTH = 256  # Of the word vectors, where there are too many labels for a column each.
# The most labels in a sparse row. What has met more says little about any, and would cost most.
LABELS_A_WORD, LABELS_A_SUBWORD = 256, 16
# Held-out texts are learned at this multiple of their share of the usual rate. Any faster, and
# they would unsettle what far more texts have agreed on.
HELD_OUT_RATE = 6
FEWEST_TO_HOLD_OUT = 3000  # A tenth of fewer texts is too few, so those are cross-validated.
FEWEST_VALIDATED = 20  # With fewer distinct texts of repeated labels, folds tell nothing.


class Shape(NamedTuple):
    texts: int
    tokens: int
    units: int
    main_labels: int  # The fewest that cover nearly all texts, so that a stray one does not count.
    multi_label: bool
    unspaced: float  # Share of tokens that are one character of a script written without spaces.
    syllabic: float  # Share of tokens in Hangul, each character of which is a whole syllable.

    @property
    def sigmoids(self) -> bool:
        return self.units == 1 or self.multi_label

    @classmethod
    def of(cls, corpus: Corpus, labels: Labels) -> "Shape":
        common = slice(1000)
        words, counts = corpus.words[common], corpus.counts[common]
        first = np.array([ord(word[0]) for word in words])
        letters = np.array([word[0].isalpha() for word in words])
        total = max(counts[letters].sum(), 1)
        unspaced = counts[letters & stands_alone(first)].sum() / total
        syllabic = counts[(first >= 0xAC00) & (first <= 0xD7A3)].sum() / total
        sizes, classes = np.sort(np.bincount(labels.ids))[::-1], len(labels.classes)
        main_labels = int(sizes.cumsum().searchsorted(0.99 * len(labels.ids))) + 1
        units = 1 if classes == 2 and not labels.multi_label else classes
        task = units, main_labels, labels.multi_label
        return cls(
            len(corpus.offsets) - 1, len(corpus.ids), *task, float(unspaced), float(syllabic)
        )


class Layout(NamedTuple):
    dim: int
    sparse: bool
    output_layer: bool


def layout(run: ClassifierRun, units: int) -> Layout:
    options, given = run.options, None if run.pretrained is None else run.pretrained.dim
    if options.pooling != "weighted":
        return Layout(run.choose("dim", given or min(max(16, units), 128)), False, True)
    plain_steps = options.optimizer != "adamw" and not options.weight_decay
    sparse = units > WIDEST_EVIDENCE and plain_steps and bool(given or not options.dim)
    sparse = sparse and run.choose("sparse", True)
    too_wide = units > WIDEST_SUMMED_EVIDENCE
    dim = run.choose("dim", given or (NARROW_WIDTH if sparse or too_wide else units))
    return Layout(dim, sparse, not sparse and (too_wide if given else dim != units))


class DataSettings(NamedTuple):
    ngrams: int
    subwords: bool
    min_count: int
    valid_fraction: float


def for_data(run: ClassifierRun, shape: Shape, layout: Layout) -> DataSettings:
    much_long_text = shape.tokens > max(150 * shape.texts, 10**6)
    # Subwords' rows would be added to the given vectors.
    starts_from_vectors = run.pretrained is not None and layout.output_layer
    settings = DataSettings(
        ngrams=3 if shape.unspaced > 0.5 else 2,
        subwords=shape.unspaced < 0.8 and not much_long_text and not starts_from_vectors,
        min_count=2 if shape.tokens > 300_000 else 1,
        valid_fraction=_valid_fraction(shape),
    )
    return run.settle(settings)


def subword_lengths(shape: Shape) -> tuple[int, int]:
    if shape.syllabic > 0.5:
        return 1, 3
    return (3, 4) if shape.tokens > 50 * shape.texts else (2, 4)


def unevenness(shape: Shape) -> tuple[float, float]:
    """How much more a feature that names a label weighs, and its additive smoothing in texts.

    Of two labels a feature names one by chance more easily, so it gains less and is smoothed more.
    """
    return (8.0, 2.0) if shape.main_labels <= 2 else (20.0, 0.4)


def phrase_weight(shape: Shape) -> float:
    """Many labels are usually topics, which single words give away. Few hang more on wording."""
    return 0.9 if shape.main_labels < 10 else 0.7


def subword_weight(shape: Shape) -> float:
    """Subwords count for more where most words are rare: in little text, or with many endings."""
    return 0.6 if shape.tokens < 30_000 or shape.syllabic > 0.5 else 0.35


def max_rows(shape: Shape, width: int) -> int:
    """Bounds the file at a few megabytes with few labels, and at about 30 with many."""
    return max(min(600_000, 2**24 // width), 20_000, shape.tokens // (10 * width))


def _valid_fraction(shape: Shape) -> float:
    """Enough texts to calibrate the probabilities on. They are learned from at the end."""
    if shape.texts < FEWEST_TO_HOLD_OUT:
        return 0.0
    fewest = 1000 if shape.multi_label else 500
    return round(min(0.1, max(fewest, min(shape.texts / 60, 3000)) / shape.texts), 8)


def gain(descent: GradientSettings) -> float:
    """What calibration starts from."""
    return GAIN if descent.optimizer == "auto" else 1.0


def folds(shape: Shape) -> int:
    """The fewer the texts, the more it shows that a fold's network has not had them all."""
    return 10 if shape.texts <= 500 else 5


def floor(threshold: float, unlabelled: int, texts: int) -> float:
    """The fewer training texts have no label, the surer the model must be to give none."""
    is_stray = unlabelled == 1 and texts > 100
    return 0.0 if is_stray else min(threshold, 10 * unlabelled / texts)


def for_training(run: ClassifierRun, shape: Shape, pseudo_labels: bool = False) -> GradientSettings:
    optimizer, pooling = run.options.optimizer, run.options.pooling
    optimizer = "adamw" if optimizer == "auto" and pooling != "weighted" else optimizer
    # A text's one topic among many shows in several of its words, so more of them can be hidden.
    dropout = 0.25 if shape.main_labels >= 10 and not shape.multi_label else 0.15
    # The other optimizers start slower, so small data needs more passes under them.
    epochs, batch_size = min(max(round(1000 / shape.texts**0.5), 4), 200), 1
    if optimizer == "adamw":
        batch_size, rate = 32, 0.01
    elif optimizer == "sgd":
        rate = 0.01 if pooling == "sum" else 0.1
    else:
        # With so many texts of each label, two passes do as well as four.
        plenty = shape.texts > 50_000 * max(shape.main_labels, 2)
        epochs = min(max(round(1000 / shape.texts**0.5), 2 if plenty else 4), 10)
        # Large steps on a part of each text learn what pseudo-labels share, and not their noise.
        rate, dropout = (10.0, 0.65) if pseudo_labels else (min(30 / epochs, 10.0), dropout)
    dropout = dropout if pooling == "weighted" else 0.0
    settings = GradientSettings(optimizer, batch_size, epochs, rate, 0.0, dropout)
    return run.settle(settings)._replace(optimizer=optimizer)
