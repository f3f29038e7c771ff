"""Finds the texts that are likeliest to have a wrong label, by cross-validation."""

import logging
from collections.abc import Iterable
from functools import partial
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.classifier.calibration import to_probabilities
from lexloom.models.classifier.learning import validation
from lexloom.models.classifier.learning.data import read
from lexloom.models.classifier.learning.splits import into_folds
from lexloom.models.classifier.learning.trainer import fit
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.labels import Label, listing
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks
from lexloom.training.run import Run

_FOLDS = 5
_EPOCHS = 5  # More find no more mistakes.
# Different texts that a label needs to be checked. Beside a far commoner label it takes more.
_FEWEST_EXAMPLES, _FEWEST_OF_RARE = 3, _FOLDS


class Suspect(NamedTuple):
    index: int  # type: ignore[assignment]
    label: Label | None  # Of several, the least likely. None if a label is only missing.
    suggested_label: Label | None  # None if the label should only be taken away.
    probability: float  # That the text is labelled rightly, by a model that has not seen it.


def audit(texts: Iterable[str], labels: Iterable[Any], **options: Any) -> list[Suspect]:
    """The texts whose labels a model of the others disputes, likeliest mistake first.

    `options` are those of `TextClassifier`.
    """
    run = Run.start(TextClassifier().set_params(**options), texts)
    data = read(run, texts, labels, None)
    if data.descent.optimizer == "auto":
        data = data._replace(descent=data.descent._replace(epochs=run.choose("epochs", _EPOCHS)))
    if not (folds := list(into_folds(data, _FOLDS, copies=True))):
        raise LexloomError("An audit needs several different texts, to check each by the others.")
    # Copies share a fold, and a label's other texts are dealt out in turn.
    known = data.labels
    folds_of = np.concatenate([np.unique(known.of_texts(fold.valid.chosen).ids) for fold in folds])
    fewest = np.where(known.rare, _FEWEST_OF_RARE, _FEWEST_EXAMPLES)
    if (too_rare := np.bincount(folds_of, minlength=len(fewest)) < fewest).any():
        names = list(compress(known.classes, too_rare))
        logging.getLogger("lexloom").warning(
            f"Labels with too few examples are not checked: {len(names):,} of them, given "
            f"{too_rare[known.ids].sum():,} times ({listing(names)}). Look over their spelling."
        )
    with single_threaded_blas():
        suspects = chain(*run_tasks(partial(_disputed, too_rare), folds, run.threads))
    return sorted(suspects, key=lambda suspect: (suspect.probability, suspect.index))


def _disputed(too_rare: np.ndarray, fold: Any) -> list[Suspect]:
    labels, splits = fold.labels, [(fold, fit(fold))]
    calibration = validation.score(splits).calibration
    find = _of_several_labels if labels.multi_label else _of_one_label
    suspects, start = [], 0
    for values, _, _ in validation.samples(splits):
        to_probabilities(calibration, labels.multi_label, values)
        rows = fold.valid.chosen[start : (start := start + len(values))]
        truth = labels.of_texts(rows).matrix(0, *values.shape)
        apart = truth.any(axis=1) & ~(truth & ~too_rare).any(axis=1)
        values[apart], values[truth & too_rare] = 0, 1
        suspects += find(rows, values, truth, labels.classes)
    return suspects


def _of_one_label(
    rows: np.ndarray, probabilities: np.ndarray, truth: np.ndarray, classes: list[Label]
) -> list[Suspect]:
    given, likeliest, own = truth.argmax(axis=1), probabilities.argmax(axis=1), probabilities[truth]
    return [
        Suspect(int(rows[at]), classes[given[at]], classes[likeliest[at]], float(own[at]))
        for at in np.flatnonzero(given != likeliest)
    ]


def _of_several_labels(
    rows: np.ndarray, probabilities: np.ndarray, truth: np.ndarray, classes: list[Label]
) -> list[Suspect]:
    """A text is as doubtful as the worst of its labels, given or withheld."""
    given, withheld = np.where(truth, probabilities, 1), np.where(truth, 1, 1 - probabilities)
    worst = np.minimum(given, withheld).min(axis=1)

    def doubted(rightness: np.ndarray) -> Label | None:
        return classes[rightness.argmin()] if rightness.min() < 0.5 else None

    return [
        Suspect(int(rows[at]), doubted(given[at]), doubted(withheld[at]), float(worst[at]))
        for at in np.flatnonzero(worst < 0.5)
    ]
