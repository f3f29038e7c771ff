"""The fields that scoring adds to a record, and how a model works them out."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from lexloom.datasets.writer import Columns, Fields
from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.decisions import one_label, several_labels
from lexloom.models.language_model.model import LanguageModel
from lexloom.models.protocols import Verdicts
from lexloom.options import Rule

Compute = Callable[[Sequence[str]], Columns]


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
        threshold = Rule(float, 0, 1).check("threshold", threshold)
    several = model.multi_label_
    label: Any = type(model.classes_.tolist()[0])
    fields: dict[str, Any] = {"predicted_label": label, "probability": float}
    if several:
        fields = {"predicted_label": list[label], "probability": list[float]}
    return fields, partial(_labels, model, threshold)


def _perplexity(model: LanguageModel, texts: Sequence[str]) -> Columns:
    return [model.perplexity(texts).tolist()]


def _labels(model: TextClassifier, threshold: float | None, texts: Sequence[str]) -> Columns:
    def pick(verdicts: Verdicts) -> Columns:
        probabilities = verdicts.probabilities
        if model.multi_label_:
            return several_labels(model, verdicts, threshold)
        return [
            one_label(model, verdicts, threshold).tolist(),
            probabilities.max(axis=1).tolist(),
        ]

    parts = model.map_verdicts(texts, pick)
    return [list(chain.from_iterable(part[field] for part in parts)) for field in (0, 1)]
