"""Adds unlabelled texts to a classifier's data, if the labelled ones show that it helps."""

import logging
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Sample, probabilities_of
from lexloom.models.classifier.learning.data import TrainingData, prepare
from lexloom.models.classifier.learning.outliers import without_outliers
from lexloom.models.classifier.learning.splits import can_validate, into_folds, split
from lexloom.models.classifier.learning.trainer import trained
from lexloom.models.classifier.learning.validation import Trial, picked_bags
from lexloom.models.classifier.unlabelled.guesser import Guesser, Nodes
from lexloom.models.classifier.unlabelled.teacher import Teacher
from lexloom.models.classifier.unlabelled.views import centred, learned_vectors
from lexloom.models.labelling.labels import Labels
from lexloom.progress import ProgressDisplay
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks
from lexloom.text.corpus import Corpus, read_corpus
from lexloom.text.inputs import as_list, check_text
from lexloom.training.run import Run

_log = logging.getLogger("lexloom")
_FOLDS = 5
_MOST_JUDGES = 2500  # Labelled texts that the folds validate on.
_MOST_GUESSES, _MOST_LOGITS = 30_000, 2**23
_MOST_READING = 40_000_000  # Characters that word vectors are learned from.
# Beside the logits that it is added to. Validation favours more, but the guesses then err alike.
_MOST_OWN_WEIGHT, _MOST_TEACHER_WEIGHT = 2.0, 4.0
_CLEARLY_MORE_RIGHT, _CLEARLY_NEARER = 1.5, 1.0  # In standard errors.


class Heap:
    """The unlabelled texts and the teacher. Whatever is wrong with them is refused on creation."""

    def __init__(self, run: Run, unlabelled: Any, teacher: Any) -> None:
        if unlabelled is None:
            raise LexloomError(
                *(Option("teacher"), " labels unlabelled texts, so it needs "),
                *(Option("unlabelled"), " too."),
            )
        self._run, given = run, as_list(unlabelled, "unlabelled")
        given = [check_text(text, f"unlabelled[{at}]") for at, text in enumerate(given)]
        distinct = list(dict.fromkeys(text for text in given if text.strip()))
        order = np.random.default_rng(run.options["seed"]).permutation(len(distinct))
        self._texts = [distinct[at] for at in order.tolist()]
        self._teacher = None if teacher is None else Teacher(teacher, run.options["threads"])

    def added_to(
        self, texts: list[str], corpus: Corpus, labels: Labels, weights: np.ndarray, valid: Any
    ) -> TrainingData | None:
        """The split data with guesses among it, or None if they do not help."""
        first, later = self._run.fork(), self._run.fork()
        plain = prepare(first, corpus, labels, weights)
        first.default(**defaults.for_training(first.options, plain.shape))
        most = _MOST_LOGITS // len(labels.classes)
        heap, plain_folds = self._texts[: min(_MOST_GUESSES, most)], self._folds(corpus, plain)
        if not heap or not (plain_folds or self._teacher):
            lack = "too few labelled texts to check guesses on" if heap else "none"
            _log.warning(f"The unlabelled texts are not used, as there are {lack}.")
            return None

        whole, shareable = _whole(later, texts + heap, labels, weights)
        labelled = whole.of_texts(np.arange(len(texts)), labels, weights)
        labelled = labelled._replace(shape=plain.shape)
        folds = self._folds(corpus, labelled)
        sample = np.random.default_rng(0).permutation(plain.train)[: min(_MOST_JUDGES, most)]
        judges = (fold.valid.chosen for fold in folds if fold.valid)
        nodes = Nodes(whole, np.unique(np.concatenate([sample, *judges])), len(texts))
        known, guessed = [texts[row] for row in nodes.labelled.tolist()], []
        with single_threaded_blas(), ProgressDisplay(self._run.progress is True) as display:
            guesser = Guesser(nodes, folds, first, later)
            if folds:
                self._add_own_view(guesser, nodes, texts, known + heap, display)
                self._add_teacher(guesser, known, heap, display)
                display.update("Guessing labels")
                guesser.settle(later.options["threads"])
                guessed = run_tasks(guesser.with_guesses, folds, later.options["threads"])
                before, after = _out_of_fold(plain_folds, first), _out_of_fold(guessed, later)
                if not _helps(before, after, labels):
                    return None
            elif teacher := self._teacher:  # Whoever named it trusts it.
                vectors = self._taught(teacher, teacher.vectors(known, display), heap, display)
                guesser.trust(vectors, _MOST_TEACHER_WEIGHT, labelled)
            self._run.options.update(later.options)
            self._run.shareable = shareable
            data = split(self._run, corpus, labelled, valid)
            return guesser.with_guesses(data)._replace(folds=tuple(guessed) if data.folds else ())

    def _folds(self, corpus: Corpus, data: TrainingData) -> list[TrainingData]:
        """Five for a small set, two small ones for a large set, and none for a tiny one."""
        most, seed = min(_MOST_JUDGES, _MOST_LOGITS // data.shape.units), self._run.options["seed"]
        count = max(_FOLDS, 2 * len(data.train) // most)
        wanted = _FOLDS if len(data.train) < defaults.FEWEST_TO_HOLD_OUT else 2
        folds = list(islice(into_folds(corpus, data, count, seed), wanted))
        return folds if can_validate(folds) else []

    def _add_own_view(
        self,
        guesser: Guesser,
        nodes: Nodes,
        texts: list[str],
        asked: list[str],
        display: ProgressDisplay,
    ) -> None:
        reading = texts + self._texts
        count = int(np.cumsum(list(map(len, reading))).searchsorted(_MOST_READING)) + 1
        vectors = learned_vectors(
            reading[:count],
            asked,
            picked_bags(nodes.whole.bags, nodes.rows),
            len(nodes.whole.labels.classes),
            self._run.options,
            lambda progress: display.update("Learning word vectors", progress.done),
        )
        if vectors is not None:
            guesser.add_view(vectors, guesser.weight_for(vectors, _MOST_OWN_WEIGHT))

    def _add_teacher(
        self, guesser: Guesser, known: list[str], heap: list[str], display: ProgressDisplay
    ) -> None:
        if not self._teacher:
            return
        vectors = self._teacher.vectors(known, display)
        if weight := guesser.weight_for(centred(vectors), _MOST_TEACHER_WEIGHT):
            guesser.add_view(self._taught(self._teacher, vectors, heap, display), weight)
        else:
            _log.info("The teacher adds nothing on the labelled texts, so it is not used.")

    def _taught(
        self, teacher: Teacher, known: np.ndarray, heap: list[str], display: ProgressDisplay
    ) -> np.ndarray:
        """The known texts' vectors and then the heap's, with zeros past the teacher's cap."""
        if (count := teacher.affordable(heap)) < len(self._texts):
            _log.info(f"The teacher reads {count:,} of the {len(self._texts):,} unlabelled texts.")
        vectors = centred(np.vstack([known, teacher.vectors(heap[:count], display)]))
        return np.pad(vectors, [(0, len(heap) - count), (0, 0)])


def _whole(
    run: Run, texts: list[str], labels: Labels, weights: np.ndarray
) -> tuple[TrainingData, set[str] | None]:
    """The data of texts of which only the first have labels, and its shareable words."""
    options, padding = run.options, (0, len(texts) - len(weights))
    corpus = read_corpus(
        texts, run.tokenizer(), options["threads"], max_tokens=options["max_tokens"]
    )
    corpus = without_outliers(corpus)
    labels = Labels(
        labels.classes, labels.ids, np.pad(labels.offsets, padding, "edge"), labels.multi_label
    )
    whole = prepare(run, corpus, labels, np.pad(weights, padding))
    run.default(**defaults.for_guesses(options, whole.shape))
    return whole, corpus.shareable()


def _out_of_fold(folds: Sequence[TrainingData], run: Run) -> Sample:
    def blocks(fold: TrainingData) -> list[Sample]:
        assert fold.valid
        return list(Trial(trained(fold, run).network, fold.valid).blocks())

    parts = [block for part in run_tasks(blocks, folds, run.options["threads"]) for block in part]
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _helps(without: Sample, guessed: Sample, labels: Labels) -> bool:
    """Whether the answers or the probabilities are clearly better, and neither is worse."""
    errors, hits = [], []
    for sample in without, guessed:
        probabilities = probabilities_of(sample, labels.multi_label)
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
        f"Guesses at the unlabelled texts take cross-validated accuracy from {right[0]:.1%} to "
        f"{right[1]:.1%}, {'and are used' if helps else 'which is no clear gain, so none is used'}."
    )
    return helps
