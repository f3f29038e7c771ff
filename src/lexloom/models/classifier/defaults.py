"""A classifier's settings, worked out from the shape of its data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexloom.models.bag.defaults import DataSettings, TextShape
from lexloom.models.classifier.options import TextClassifierOptions
from lexloom.models.labelling.labels import Labels
from lexloom.text.corpus import Corpus
from lexloom.training.run import GradientSettings, Run

ClassifierRun = Run[TextClassifierOptions]

IDF_POWER = 0.5
MISSING_WEIGHT = 0.5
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


@dataclass(frozen=True)
class Shape(TextShape):
    units: int
    main_labels: int  # The fewest that cover nearly all texts, so that a stray one does not count.
    multi_label: bool

    @property
    def sigmoids(self) -> bool:
        return self.units == 1 or self.multi_label


def shape_of(corpus: Corpus, labels: Labels) -> Shape:
    sizes, classes = np.sort(labels.counts)[::-1], len(labels.classes)
    main_labels = int(sizes.cumsum().searchsorted(0.99 * len(labels.ids))) + 1
    units = 1 if classes == 2 and not labels.multi_label else classes
    texts = vars(TextShape.of(corpus))
    return Shape(**texts, units=units, main_labels=main_labels, multi_label=labels.multi_label)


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


def for_data(run: ClassifierRun, shape: Shape, layout: Layout) -> DataSettings:
    settings = shape.settings(_valid_fraction(shape, run.options.precision))
    if run.pretrained is not None and layout.output_layer:
        settings = settings._replace(subwords=False)  # They would be added to the given vectors.
    return run.settle(settings)


def unevenness(shape: Shape) -> tuple[float, float]:
    """How much more a feature that names a label weighs, and its additive smoothing in texts.

    Of two labels a feature names one by chance more easily, so it gains less and is smoothed more.
    """
    return (8.0, 2.0) if shape.main_labels <= 2 else (20.0, 0.4)


def phrase_weight(shape: Shape) -> float:
    """Many labels are usually topics, which single words give away. Few hang more on wording."""
    return 0.9 if shape.main_labels < 10 else 0.7


def _valid_fraction(shape: Shape, precision: float | None) -> float:
    """Enough texts to calibrate the probabilities on. They are learned from at the end."""
    if precision is not None:  # The more texts vouch for a threshold, the lower it can be.
        return 0.0 if shape.texts < 20_000 else round(min(0.1, 10_000 / shape.texts), 8)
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
