"""The fields that scoring adds to a record, and how a model works them out."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from lexloom.corpus.chances import map_chances
from lexloom.errors import LexloomError
from lexloom.io.writer import Columns, Compute, Fields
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
    fields: dict[str, Any] = {"predicted_label": label, "probability": float}
    if several:
        fields = {"predicted_label": list[label], "probability": list[float]}
    return fields, partial(_labels, model, threshold)


def _perplexity(model: LanguageModel, texts: Sequence[str]) -> Columns:
    return [model.perplexity(texts).tolist()]


def _labels(model: TextClassifier, threshold: float | None, texts: Sequence[str]) -> Columns:
    pick = _several_labels if model.multi_label_ else _one_label
    parts = map_chances(model, texts, lambda chances, _: pick(model, threshold, chances))
    return [list(chain.from_iterable(part[field] for part in parts)) for field in (0, 1)]


def _one_label(model: TextClassifier, threshold: float | None, chances: np.ndarray) -> Columns:
    best, labels = chances.max(axis=1), model.classes_[chances.argmax(axis=1)]
    if threshold:
        labels = np.where(best < threshold, np.array(None), labels.astype(object))
    return [labels.tolist(), best.tolist()]


def _several_labels(model: TextClassifier, threshold: float | None, chances: np.ndarray) -> Columns:
    chosen = choose(chances, model.threshold_) if threshold is None else chances >= threshold
    owners, labels = np.nonzero(chosen)
    order = np.lexsort([-chances[owners, labels], owners])
    offsets = list(pairwise(owners.searchsorted(np.arange(len(chances) + 1)).tolist()))
    columns = model.classes_[labels[order]].tolist(), chances[owners, labels][order].tolist()
    return [[column[start:stop] for start, stop in offsets] for column in columns]
