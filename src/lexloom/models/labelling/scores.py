"""Compares a classifier's probabilities with the true labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexloom.models.labelling.decisions import choose
from lexloom.models.labelling.labels import Label, Labels

_BINS = 15
_CONFUSED_PAIRS = 10
_SUREST = 1e-15


@dataclass(frozen=True)
class ClassifierScores:
    """With several labels a text, `accuracy` is the share of texts whose whole set is right."""

    examples: int
    accuracy: float
    precision_at_1: float
    macro_f1: float
    micro_f1: float
    log_loss: float  # Over the labels that the model has.
    calibration_error: float  # Mean gap between confidence and being right, over 15 bins.
    unseen_labels: dict[Label, int]  # Which the model lacks, and so always gets wrong.
    no_known_word: int
    per_label: dict[Label, dict[str, Any]] = field(repr=False)
    most_confused: list[dict[str, Any]] = field(repr=False)
    calibration: list[dict[str, Any]] = field(repr=False)


def score(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]],
    labels: Labels,
    known: int,
    threshold: float | None,
) -> ClassifierScores:
    """`blocks` gives probabilities and known-word counts. The model has `known` of the labels."""
    size, owners = len(labels.classes), labels.owners
    support, predicted, hits = np.bincount(labels.ids, minlength=size), *np.zeros((2, size), int)
    bins, pairs = np.zeros((3, _BINS)), Counter[tuple[int, int]]()
    start = exact = scored = unknown = 0
    loss = 0.0
    for probabilities, known_words in blocks:
        stop = start + len(probabilities)
        given = slice(labels.offsets[start], labels.offsets[stop])
        texts, ids = owners[given] - start, labels.ids[given]
        truth = np.zeros((len(probabilities), size), np.bool_)
        truth[texts, ids] = True
        chosen, top = choose(probabilities, threshold), probabilities.argmax(axis=1)
        predicted[:known] += chosen.sum(axis=0)
        hits[:known] += (chosen & truth[:, :known]).sum(axis=0)
        exact += int(
            ((chosen == truth[:, :known]).all(axis=1) & ~truth[:, known:].any(axis=1)).sum()
        )
        right, confidence = truth[np.arange(len(top)), top], probabilities.max(axis=1).astype(float)
        place = np.clip(np.ceil(confidence * _BINS).astype(int) - 1, 0, _BINS - 1)
        bins += [np.bincount(place, values, _BINS) for values in (None, confidence, right)]
        pairs.update(
            zip(ids[~right[texts]].tolist(), top[texts[~right[texts]]].tolist(), strict=True)
        )
        if threshold is None:
            likelihoods = probabilities[truth[:, :known]]
            scored += len(likelihoods)
        else:
            likelihoods = np.where(truth[:, :known], probabilities, 1 - probabilities)
            scored += len(probabilities)
        loss -= float(np.log(np.maximum(likelihoods, _SUREST)).sum(dtype=float))
        start, unknown = stop, unknown + int((known_words == 0).sum())

    f1, classes = 2 * hits / np.maximum(support + predicted, 1), labels.classes
    present = np.flatnonzero(support + predicted).tolist()
    return ClassifierScores(
        examples=start,
        accuracy=exact / start,
        precision_at_1=float(bins[2].sum() / start),
        macro_f1=float(f1[present].mean()),
        micro_f1=float(2 * hits.sum() / (support.sum() + predicted.sum())),
        log_loss=loss / max(scored, 1),
        calibration_error=float(np.abs(bins[1] - bins[2]).sum() / start),
        unseen_labels={classes[label]: int(support[label]) for label in range(known, size)},
        no_known_word=unknown,
        per_label={
            classes[label]: {
                "precision": float(hits[label] / max(predicted[label], 1)),
                "recall": float(hits[label] / max(support[label], 1)),
                "f1": float(f1[label]),
                "support": int(support[label]),
            }
            for label in present
        },
        most_confused=[
            {"label": classes[label], "predicted": classes[other], "count": count}
            for (label, other), count in pairs.most_common(_CONFUSED_PAIRS)
        ],
        calibration=[
            {"confidence": confidence / count, "accuracy": right / count, "count": int(count)}
            for count, confidence, right in bins.T.tolist()
            if count
        ],
    )
