"""Self-training around `fit`: adds pseudo-labelled texts to the data, if the true labels gain."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Sample, probabilities_of
from lexloom.models.classifier.learning.data import LabelledCorpus, TrainingData, prepare
from lexloom.models.classifier.learning.outliers import without_outliers
from lexloom.models.classifier.learning.splits import can_validate, into_folds, split
from lexloom.models.classifier.learning.trainer import fit
from lexloom.models.classifier.unlabelled.pseudo_labels import PseudoLabeller
from lexloom.models.classifier.unlabelled.teacher import Teacher
from lexloom.models.classifier.unlabelled.views import centred, learned_vectors
from lexloom.progress import ProgressDisplay
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks
from lexloom.text.inputs import as_list, check_text

_log = logging.getLogger("lexloom")
_FOLDS = 5
_MOST_VALIDATED = 2500  # Labelled texts.
_MOST_PSEUDO_LABELS, _MOST_LOGITS = 30_000, 2**23
# Beside the logits that it is added to. Validation favours more, but the views then err alike.
_MOST_OWN_WEIGHT, _MOST_TEACHER_WEIGHT = 2.0, 4.0
_CLEARLY_MORE_RIGHT, _CLEARLY_NEARER = 1.5, 1.0  # In standard errors.


class SelfTraining:
    """Whatever is wrong with the unlabelled texts or the teacher is refused on creation."""

    def __init__(self, run: defaults.ClassifierRun, texts: list[str], unlabelled: Any) -> None:
        if unlabelled is None:
            raise LexloomError(
                *(Option("teacher"), " labels unlabelled texts, so it needs "),
                *(Option("unlabelled"), " too."),
            )
        self._texts, given, teacher = texts, as_list(unlabelled, "unlabelled"), run.options.teacher
        given = [check_text(text, f"unlabelled[{at}]") for at, text in enumerate(given)]
        distinct = list(dict.fromkeys(text for text in given if text.strip()))
        order = np.random.default_rng(run.options.seed).permutation(len(distinct))
        self._unlabelled = [distinct[at] for at in order.tolist()]
        self._teacher = None if teacher is None else Teacher(teacher, run.threads)
        # A resumed run's settings are those of its last fit alone, so each fit works out its own.
        self._run = replace(run, earlier={})

    def training_data(self, given: LabelledCorpus, valid: Any) -> TrainingData | None:
        """The split data with pseudo-labelled texts among it, or None if they do not help."""
        run, count, most = self._run, len(self._texts), _MOST_LOGITS // len(given.labels.classes)
        plain, pool = prepare(run, given), self._unlabelled[: min(_MOST_PSEUDO_LABELS, most)]
        if not pool or not (plain_folds := self._folds(given, plain)):
            lack = f"under {defaults.FEWEST_VALIDATED} labelled texts to check their labels on"
            _log.warning(
                f"The unlabelled texts are not used, as there are {lack if pool else 'none'}."
            )
            return None
        whole = self._with_pool(given, pool)
        # The labelled texts alone, with their own settings but the features of all.
        labelled = whole.of_texts(np.arange(count), given.labels, given.weights)._replace(
            shape=plain.shape,
            descent=plain.descent,
            settings=whole.settings._replace(valid_fraction=plain.settings.valid_fraction),
        )
        folds = self._folds(given, labelled)
        sample = np.random.default_rng(0).permutation(plain.train)[: min(_MOST_VALIDATED, most)]
        nodes = np.unique(
            np.concatenate([sample, *(one.valid.chosen for one in folds if one.valid)])
        )
        with single_threaded_blas(), ProgressDisplay(run.progress is True) as display:
            labeller = PseudoLabeller(run, whole, nodes, folds)
            self._add_views(
                labeller,
                [self._texts[row] for row in nodes.tolist()],
                pool,
                len(given.labels.classes),
                display,
            )
            display.update("Labelling the unlabelled texts")
            labeller.tune()
            extended = run_tasks(labeller.extended, folds, run.threads)
            before, after = self._out_of_fold(plain_folds), self._out_of_fold(extended)
            if not _helps(before, after, given.labels.multi_label):
                return None
            data = split(run, given.corpus, labelled, valid)
            return labeller.extended(data)._replace(folds=tuple(extended) if data.folds else ())

    def _with_pool(self, given: LabelledCorpus, pool: list[str]) -> TrainingData:
        """The labelled texts, and then the pool with no labels and no weight."""
        run, padding = self._run, (0, len(pool))
        corpus = run.read(self._texts + pool, run.options.max_tokens)
        summary = corpus.summary()._replace(digest=given.summary.digest)
        labels = replace(given.labels, offsets=np.pad(given.labels.offsets, padding, "edge"))
        weights = np.pad(given.weights, padding)
        whole = prepare(run, LabelledCorpus(without_outliers(corpus), labels, weights, summary))
        descent = defaults.for_training(run, whole.shape, pseudo_labels=True)
        return whole._replace(descent=descent, true=len(self._texts))

    def _folds(self, given: LabelledCorpus, data: TrainingData) -> list[TrainingData]:
        """Five for a small set, two small ones for a large set, and none for a tiny one."""
        most = min(_MOST_VALIDATED, _MOST_LOGITS // data.shape.units)
        count, seed = max(_FOLDS, 2 * len(data.train) // most), self._run.options.seed
        wanted = _FOLDS if len(data.train) < defaults.FEWEST_TO_HOLD_OUT else 2
        folds = list(islice(into_folds(given.corpus, data, count, seed), wanted))
        return folds if can_validate(folds) else []

    def _add_views(
        self,
        labeller: PseudoLabeller,
        known: list[str],
        pool: list[str],
        labels: int,
        display: ProgressDisplay,
    ) -> None:
        everything, teacher = self._texts + self._unlabelled, self._teacher
        own = learned_vectors(self._run, everything, known + pool, labeller.bags, labels, display)
        if own is not None:
            labeller.add_view(own, labeller.weight_for(own, _MOST_OWN_WEIGHT))
        if not teacher:
            return
        vectors = teacher.vectors(known, display)
        if not (weight := labeller.weight_for(centred(vectors), _MOST_TEACHER_WEIGHT)):
            _log.info("The teacher adds nothing on the labelled texts, so it is not used.")
            return
        if (count := teacher.affordable(pool)) < (total := len(self._unlabelled)):
            _log.info(f"The teacher reads {count:,} of the {total:,} unlabelled texts.")
        vectors = centred(np.vstack([vectors, teacher.vectors(pool[:count], display)]))
        labeller.add_view(np.pad(vectors, [(0, len(pool) - count), (0, 0)]), weight)

    def _out_of_fold(self, folds: Sequence[TrainingData]) -> Sample:
        def sample(fold: TrainingData) -> Sample:
            assert fold.valid
            return Sample.joined(fold.valid.samples(fit(self._run, fold)))

        return Sample.joined(run_tasks(sample, folds, self._run.threads))


def _helps(without: Sample, extended: Sample, multi_label: bool) -> bool:
    """Whether the accuracy or the Brier score is clearly better, and neither is worse."""
    errors, hits = [], []
    for sample in without, extended:
        probabilities = probabilities_of(sample, multi_label)
        errors.append(sample.weights * ((probabilities - sample.truth) ** 2).sum(axis=1))
        hits.append(sample.truth[np.arange(len(probabilities)), probabilities.argmax(axis=1)])

    def in_standard_errors(gains: np.ndarray) -> float:
        return float(gains.mean() * len(gains) ** 0.5 / (gains.std() + 1e-9))

    more_right = in_standard_errors(without.weights * hits[1] - without.weights * hits[0])
    nearer, right = in_standard_errors(errors[0] - errors[1]), [one.mean() for one in hits]
    helps = min(more_right, nearer) >= 0 and (
        more_right > _CLEARLY_MORE_RIGHT or nearer > _CLEARLY_NEARER
    )
    _log.info(
        f"Pseudo-labels take cross-validated accuracy from {right[0]:.1%} to {right[1]:.1%}, "
        f"{'and are used' if helps else 'which is no clear gain, so none is used'}."
    )
    return helps
