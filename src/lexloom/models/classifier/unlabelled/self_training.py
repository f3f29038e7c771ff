"""Self-training around `fit`: adds pseudo-labelled texts to the data, if the true labels gain."""

import logging
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.bag.network import BagNetwork
from lexloom.models.bag.outliers import without_outliers
from lexloom.models.classifier import defaults
from lexloom.models.classifier.calibration import Sample, probabilities_of, sharpening
from lexloom.models.classifier.learning import validation
from lexloom.models.classifier.learning.data import TrainingData, prepare, read
from lexloom.models.classifier.learning.splits import can_validate, into_folds, split
from lexloom.models.classifier.learning.trainer import fit
from lexloom.models.classifier.unlabelled.covariate_shift import (
    PROBES,
    REAL_GAIN,
    spurious_gain,
    were_picked,
)
from lexloom.models.classifier.unlabelled.pseudo_labels import PseudoLabeller
from lexloom.models.classifier.unlabelled.teacher import Teacher
from lexloom.models.classifier.unlabelled.views import centred, learned_vectors, with_topics
from lexloom.models.embedder.defaults import ROUGH_TOKENS
from lexloom.progress import ProgressDisplay
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks
from lexloom.text.inputs import as_list, check_text
from lexloom.training.holdout import also_in

_log = logging.getLogger("lexloom")
_FOLDS = 5
_MOST_VALIDATED = 2500  # Labelled texts.
_MOST_PSEUDO_LABELS, _MOST_LOGITS = 30_000, 2**23
# Beside the logits that it is added to. Validation favours more, but the views then err alike.
_MOST_OWN_WEIGHT, _MOST_TEACHER_WEIGHT = 2.0, 4.0
_MORE_RIGHT, _NEARER = 1.5, 1.0  # The standard errors that make a gain, or a loss, clear.


def self_trained(
    run: defaults.ClassifierRun, texts: Any, labels: Any, weights: Any, valid: Any, unlabelled: Any
) -> TrainingData:
    """The split data, with pseudo-labelled texts among it if they help."""
    if unlabelled is None:
        raise LexloomError(
            Option("teacher"), " labels unlabelled texts, so it needs ", Option("unlabelled"), "."
        )
    texts = as_list(texts, "texts")
    teacher = None if run.options.teacher is None else Teacher(run.options.teacher, run.threads)
    # A resumed run has the settings of its last fit alone, so each fit works out its own again.
    plain = read(replace(run, earlier={}), texts, labels, weights)
    unlabelled = _shuffled(unlabelled, set(texts), run.options.seed)
    most = _MOST_LOGITS // len(plain.labels.classes)
    pool, plain_folds = unlabelled[: min(_MOST_PSEUDO_LABELS, most)], _folds(plain)
    # A fold would learn the pseudo-label of a near copy of the text that it validates on.
    pool = list(compress(pool, ~also_in(plain.corpus, run.read(pool, run.options.max_tokens))))
    if not pool or not plain_folds:
        lack = f"under {defaults.FEWEST_VALIDATED} labelled texts to check their labels on"
        lack = lack if pool else "none besides the labelled ones"
        _log.warning(f"The unlabelled texts are not used, as there are {lack}.")
        return split(plain, valid)

    whole, labelled = _with_pool(plain, texts + pool)
    folds, sample = _folds(labelled), np.random.default_rng(0).permutation(plain.train)
    nodes = [sample[: min(_MOST_VALIDATED, most)], *(fold.valid.chosen for fold in folds)]
    with single_threaded_blas(), ProgressDisplay(run.progress is True) as display:
        labeller = PseudoLabeller(whole, np.unique(np.concatenate(nodes)), folds)
        known = [texts[row] for row in labeller.labelled.tolist()]
        confidence, picked = labeller.confidence(), False
        if labeller.bags.known_words.sum() >= ROUGH_TOKENS:
            own = learned_vectors(whole, texts + unlabelled, known + pool, display)
            picked = were_picked(own, len(known))
            own = with_topics(own, labeller.bags, len(plain.labels.classes), run.options.seed)
            labeller.add_view(own, labeller.weight_for(own, _MOST_OWN_WEIGHT))
        if teacher:
            _add_teacher(labeller, teacher, known, pool, display)
        display.update("Labelling the unlabelled texts")
        labeller.tune(picked)
        extended: list[Any] = run_tasks(
            lambda fold: labeller.extended(fold, PROBES * picked), folds, run.threads
        )
        (before, _), (after, networks) = map(_out_of_fold, (plain_folds, extended))
        shifts = [fold.labels.means(labeller.shift)[fold.valid.chosen] for fold in folds]
        gain = _gain(before, after, np.concatenate(shifts), plain.labels.multi_label, picked)
        if gain is None:
            return split(plain, valid)
        if picked and not plain.labels.multi_label:
            # The plain model's confidence shows its accuracy on the pool. The new one's does not.
            probes = whole.examples.gather(plain.true + np.arange(PROBES))
            logits = np.vstack([one.logits(probes, after.logits.shape[1]) for one in networks])
            ratio = sharpening(after, logits, confidence + REAL_GAIN * gain)
            extended = [
                one._replace(valid=one.valid._replace(sharpening=ratio)) for one in extended
            ]
        data = split(labelled, valid)
        return labeller.extended(data)._replace(folds=tuple(extended) if data.folds else ())


def _shuffled(unlabelled: Any, labelled: set[str], seed: int) -> list[str]:
    """The distinct texts that are neither blank nor labelled."""
    given = enumerate(as_list(unlabelled, "unlabelled"))
    checked = (check_text(text, f"unlabelled[{at}]") for at, text in given)
    distinct = [text for text in dict.fromkeys(checked) if text.strip() and text not in labelled]
    return [distinct[at] for at in np.random.default_rng(seed).permutation(len(distinct)).tolist()]


def _with_pool(plain: TrainingData, texts: list[str]) -> tuple[TrainingData, TrainingData]:
    """All the texts, the pool's with no label or weight; and the labelled ones, by its features."""
    run, padding = plain.run, (0, len(texts) - plain.true)
    corpus = run.read(texts, run.options.max_tokens)
    summary = corpus.summary()._replace(digest=plain.summary.digest)
    labels = replace(plain.labels, offsets=np.pad(plain.labels.offsets, padding, "edge"))
    whole = prepare(run, without_outliers(corpus), summary, labels, np.pad(plain.weights, padding))
    descent = defaults.for_training(run, whole.shape, pseudo_labels=True)
    return whole._replace(descent=descent, true=plain.true), plain._replace(
        features=whole.features,
        settings=whole.settings._replace(valid_fraction=plain.settings.valid_fraction),
        examples=whole.examples.select(np.arange(plain.true)),
    )


def _folds(data: TrainingData) -> list[Any]:
    """Five for a small set, two small ones for a large set, and none for a tiny one."""
    most = min(_MOST_VALIDATED, _MOST_LOGITS // data.shape.units)
    wanted = _FOLDS if len(data.train) < defaults.FEWEST_TO_HOLD_OUT else 2
    folds = list(islice(into_folds(data, max(_FOLDS, 2 * len(data.train) // most)), wanted))
    return folds if can_validate(folds) else []


def _add_teacher(
    labeller: PseudoLabeller, teacher: Teacher, known: list[str], pool: list[str], display: Any
) -> None:
    vectors = teacher.vectors(known, display)
    if not (weight := labeller.weight_for(centred(vectors), _MOST_TEACHER_WEIGHT)):
        _log.info("The teacher adds nothing on the labelled texts, so it is not used.")
        return
    if (count := teacher.affordable(pool)) < len(pool):
        _log.info(f"The teacher reads {count:,} of the {len(pool):,} texts that get a label.")
    vectors = centred(np.vstack([vectors, teacher.vectors(pool[:count], display)]))
    labeller.add_view(np.pad(vectors, [(0, len(pool) - count), (0, 0)]), weight)


def _out_of_fold(folds: list[TrainingData]) -> tuple[Sample, list[BagNetwork]]:
    networks = run_tasks(fit, folds, folds[0].run.threads)
    return Sample.joined(validation.samples(list(zip(folds, networks, strict=True)))), networks


def _gain(
    without: Sample, extended: Sample, shifts: np.ndarray, multi_label: bool, picked: bool
) -> float | None:
    """The gain in accuracy, if that or the Brier score is clearly better and neither is worse.

    Each text is weighed by its label's shift, to stand for the pool. A gain there must not come
    from giving up the pool's rare labels, which would show on the texts as they were labelled.
    """
    weights, errors, hits = (without.weights * shifts).astype(np.float32), [], []
    for sample in without, extended:
        probabilities = probabilities_of(sample._replace(weights=weights), multi_label)
        errors.append(((probabilities - sample.truth) ** 2).sum(axis=1))
        hits.append(1.0 * sample.truth[np.arange(len(weights)), probabilities.argmax(axis=1)])

    def in_standard_errors(gains: np.ndarray) -> float:
        return float(gains.mean() * len(gains) ** 0.5 / (gains.std() + 1e-9))

    more_right = in_standard_errors(weights * (hits[1] - hits[0]))
    nearer = in_standard_errors(weights * (errors[0] - errors[1]))
    least = spurious_gain(len(weights)) if picked else 0
    gains = more_right >= 0 and nearer >= least and (more_right > _MORE_RIGHT or nearer > _NEARER)
    used = gains and in_standard_errors(without.weights * (hits[1] - hits[0])) >= -_NEARER
    unclear = "which is no clear gain" + " on picked texts" * picked
    reason = "but at the cost of their rare labels" if gains else unclear
    before, after = (np.average(one, weights=weights + 1e-9) for one in hits)
    _log.info(
        f"For texts like the unlabelled ones, pseudo-labels take cross-validated accuracy from "
        f"{before:.1%} to {after:.1%}, {'and are used' if used else f'{reason}, so none is used'}."
    )
    return after - before if used else None
