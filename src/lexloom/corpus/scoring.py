"""The step that adds a model's verdict to each record."""

from functools import partial
from itertools import chain
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Outcome, Step
from lexloom.datasets.records import Batch
from lexloom.datasets.writer import Columns
from lexloom.errors import Option
from lexloom.models.labelling.decisions import one_label, several_labels
from lexloom.models.protocols import Labeller, Model, Verdicts, WordPredictor, require
from lexloom.options import Rule


def scoring_step(model: Model, threshold: float | None, prefix: str) -> Step:
    if isinstance(model, WordPredictor) and threshold is None:
        return Step(partial(_with_perplexity, model), {f"{prefix}perplexity": float}, ["score"])
    labeller = require(model, Labeller, "Scoring" if threshold is None else Option("threshold"))
    if threshold is not None:
        threshold = Rule(float, 0, 1).check("threshold", threshold)
    label: Any = type(labeller.classes_.tolist()[0])
    types = (list[label], list[float]) if labeller.multi_label_ else (label, float)
    fields = dict(zip((f"{prefix}predicted_label", f"{prefix}probability"), types, strict=True))
    return Step(partial(_with_labels, labeller, threshold), fields, ["score", threshold])


def predicted(model: Labeller, verdicts: Verdicts, threshold: float | None) -> Columns:
    """The labels that `predict` gives, and their probabilities: lists from a multi-label model."""
    if model.multi_label_:
        return several_labels(model, verdicts, threshold)
    labels = one_label(model, verdicts, threshold)
    return labels.tolist(), verdicts.probabilities.max(axis=1).tolist()


def _with_labels(model: Labeller, threshold: float | None, batch: Batch) -> Outcome:
    def use(verdicts: Verdicts) -> tuple[Columns, int]:
        return predicted(model, verdicts, threshold), int((verdicts.known_words == 0).sum())

    parts, unknown = zip(*model.map_verdicts(batch.texts, use), strict=True)
    added = [list(chain.from_iterable(column)) for column in zip(*parts, strict=True)]
    return Outcome(batch, added, CorpusCounts(len(batch.texts), unknown=sum(unknown)))


def _with_perplexity(model: WordPredictor, batch: Batch) -> Outcome:
    fluency = model.fluency(batch.texts)
    counts = CorpusCounts(len(batch.texts), unknown=int((fluency.known_words == 0).sum()))
    return Outcome(batch, [fluency.perplexity.tolist()], counts)
