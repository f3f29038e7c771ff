"""Finds the texts that are likeliest to have a wrong label, by cross-validation."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.classifier.calibration import to_probabilities
from lexloom.models.classifier.learning import data
from lexloom.models.classifier.learning.splits import into_folds
from lexloom.models.classifier.learning.trainer import Trainer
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
    run, given = data.read(
        Run.start(TextClassifier().set_params(**options), texts), texts, labels, None
    )
    corpus, known, whole = given.corpus, given.labels, data.prepare(run, given)
    if whole.descent.optimizer == "auto":
        whole = whole._replace(descent=whole.descent._replace(epochs=run.choose("epochs", _EPOCHS)))

    def disputed(fold: data.TrainingData) -> list[Suspect]:
        trainer, suspects, start = Trainer(run, fold), [], 0
        trainer.run_until(fold.descent.epochs)
        scores = trainer.scores()
        assert fold.valid and scores
        for values, _, _ in fold.valid.samples(trainer.network):
            to_probabilities(scores.calibration, known.multi_label, values)
            rows = fold.valid.chosen[start : (start := start + len(values))]
            truth = known.of_texts(rows).matrix(0, len(rows), len(known.classes))
            find = _of_several_labels if known.multi_label else _of_one_label
            suspects += find(rows, values, truth, known.classes)
        return suspects

    if not (folds := list(into_folds(corpus, whole, _FOLDS, run.options.seed, copies=True))):
        raise LexloomError("An audit needs several different texts, to check each by the others.")
    with single_threaded_blas():
        parts = run_tasks(disputed, folds, run.threads)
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
