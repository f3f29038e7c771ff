"""The fields that scoring adds to a record, and how a model works them out."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.io.writer import Compute, Fields
from lexloom.models.classifier import TextClassifier
from lexloom.models.classifier.scores import choose
from lexloom.models.language_model import LanguageModel
from lexloom.options import Rule


def score_fields(
    model: LanguageModel | TextClassifier, threshold: float | None = None
) -> tuple[Fields, Compute]:
    """What `add_fields` needs to add a label and its probability, or a perplexity.

    The labels are those of `predict`: none below `threshold`, and lists from a multi-label model.
    """
    if isinstance(model, LanguageModel):
        if threshold is not None:
            raise LexloomError("--threshold is for a classifier, and this is a language model.")
        return {"perplexity": float}, partial(_perplexity, model)
    if threshold is not None:
        threshold = Rule(float, "", 0, 1).check("threshold", threshold)
    several = model.multi_label_
    label: Any = type(model.classes_.tolist()[0])
    if several:
        fields = {"predicted_label": list[label], "probability": list[float]}
        return fields, partial(_several_labels, model, threshold)
    return {"predicted_label": label, "probability": float}, partial(_one_label, model, threshold)


def _perplexity(model: LanguageModel, texts: list[str]) -> list[Sequence[Any]]:
    return [model.perplexity(texts).tolist()]


def _one_label(
    model: TextClassifier, threshold: float | None, texts: list[str]
) -> list[Sequence[Any]]:
    chances = model.predict_proba(texts)
    best, labels = chances.max(axis=1), model.classes_[chances.argmax(axis=1)]
    if threshold:
        labels = np.where(best < threshold, np.array(None), labels.astype(object))
    return [labels.tolist(), best.tolist()]


def _several_labels(
    model: TextClassifier, threshold: float | None, texts: list[str]
) -> list[Sequence[Any]]:
    chances = model.predict_proba(texts)
    chosen = choose(chances, model.threshold_) if threshold is None else chances >= threshold
    owners, labels = np.nonzero(chosen)
    order = np.lexsort([-chances[owners, labels], owners])
    offsets = list(pairwise(owners.searchsorted(np.arange(len(texts) + 1)).tolist()))
    columns = model.classes_[labels[order]].tolist(), chances[owners, labels][order].tolist()
    return [[column[start:stop] for start, stop in offsets] for column in columns]
