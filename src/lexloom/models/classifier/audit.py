"""Finds the texts that are likeliest to have a wrong label, by cross-validation."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import to_probabilities
from lexloom.models.classifier.learning import data
from lexloom.models.classifier.learning.splits import into_folds
from lexloom.models.classifier.learning.trainer import trained
from lexloom.models.classifier.learning.validation import Trial, assess
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.labels import Label
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks
from lexloom.training.run import Run

_FOLDS = 5
_EPOCHS = 5  # More find no more mistakes.


class Suspect(NamedTuple):
    index: int  # type: ignore[assignment]
    label: Label | None  # Of several, the least likely. None if a label is only missing.
    suggested_label: Label | None  # None if the label should only be taken away.
    probability: float  # That the text is labelled rightly, by a model that has not seen it.


def audit(texts: Iterable[str], labels: Iterable[Any], **options: Any) -> list[Suspect]:
    """The texts whose labels a model of the others disputes, likeliest mistake first.

    `options` are those of `TextClassifier`.
    """
    run = Run(TextClassifier().set_params(**options), texts)
    corpus, known, weights = data.read(run, texts, labels, None)
    whole = data.prepare(run, corpus, known, weights)
    if run.options["optimizer"] == "auto":
        run.default(epochs=_EPOCHS)
    run.default(**defaults.for_training(run.options, whole.shape))

    def disputed(fold: data.TrainingData) -> list[Suspect]:
        assert fold.valid
        trainer = trained(fold, run)
        trial, suspects = Trial(trainer.network, fold.valid), []
        calibration, start = assess([trial], trainer.default_gain).calibration, 0
        for values, _, _ in trial.blocks():
            to_probabilities(calibration, known.multi_label, values)
            rows = fold.valid.chosen[start : (start := start + len(values))]
            truth = known.of_texts(rows).matrix(0, len(rows), len(known.classes))
            find = _of_several_labels if known.multi_label else _of_one_label
            suspects += find(rows, values, truth, known.classes)
        return suspects

    if not (folds := list(into_folds(corpus, whole, _FOLDS, run.options["seed"], copies=True))):
        raise LexloomError("An audit needs several different texts, to check each by the others.")
    with single_threaded_blas():
        parts = run_tasks(disputed, folds, run.options["threads"])
    return sorted((one for part in parts for one in part), key=lambda s: (s.probability, s.index))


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
