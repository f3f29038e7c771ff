"""The steps that add a model's verdict, or a vector, to each record."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import ModelStep, Outcome
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.records import Batch, Columns, Vector, as_tuple
from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import predicted
from lexloom.models.labelling.labels import Label
from lexloom.models.protocols import Embedder, Labeller, Model, Predictions, WordPredictor, require
from lexloom.options import Rule
from lexloom.storage.atomic import is_stream

Labels = Label | Iterable[Label] | None


def label_columns(model: Model, labels: Labels) -> list[int]:
    """Where each of the labels that a user names is among the model's probabilities."""
    if not (names := list(map(str, as_tuple(labels)))):
        return []
    labeller = require(model, Labeller, Option("label"))
    known = set(map(str, labeller.classes_))
    # fastText's users are in the habit of writing the prefix.
    wanted = (name if name in known else name.removeprefix(PREFIX) for name in names)
    return sorted(set(map(labeller.label_index, wanted)))


def scoring_step(model: Model, threshold: float | None, label: Labels, prefix: str) -> ModelStep:
    columns = label_columns(model, label)
    require(model, (Labeller, WordPredictor), "Scoring")
    if isinstance(model, WordPredictor) and threshold is None:
        fields: dict[str, Any] = {f"{prefix}perplexity": float}
        return ModelStep(partial(_with_perplexity, model), ["score"], fields=fields)
    labeller = require(model, Labeller, Option("threshold"))
    if threshold is not None:
        threshold = Rule(float, 0, 1).check("threshold", threshold)
    if len(columns) > 1:
        advice = ". For another, score the output with a new "
        raise LexloomError(
            "Scoring takes one ", Option("label"), advice, Option("field_prefix"), "."
        )
    kind: Any = type(labeller.classes_.tolist()[0])
    fields = {"predicted_label": kind, "probability": float}
    if labeller.multi_label_:
        fields = {"predicted_label": list[kind], "probability": list[float]}
    if columns:
        fields["label_probability"] = float
    return ModelStep(
        partial(_with_labels, labeller, threshold, columns),
        ["score", threshold, columns],
        fields={f"{prefix}{name}": kind for name, kind in fields.items()},
    )


def _with_labels(
    model: Labeller, threshold: float | None, columns: list[int], batch: Batch
) -> Outcome:
    def use(predictions: Predictions) -> tuple[Columns, np.ndarray]:
        asked_for = predictions.probabilities[:, columns].T.tolist()
        return [*predicted(model, predictions, threshold), *asked_for], predictions.has_features

    parts, has_features = zip(*model.map_verdicts(batch.texts, use), strict=True)
    added = [list(chain.from_iterable(column)) for column in zip(*parts, strict=True)]
    return _outcome(batch, added, np.concatenate(has_features))


def _with_perplexity(model: WordPredictor, batch: Batch) -> Outcome:
    fluency = model.fluency(batch.texts)
    return _outcome(batch, [fluency.perplexity.tolist()], fluency.known_words > 0)


def embedding_step(model: Model, output: str, prefix: str) -> ModelStep:
    embedder, row = require(model, Embedder, "Embedding"), None
    if Path(output).suffix.lower() == ".npy":
        if is_stream(output):
            raise LexloomError(f"{output} must be a file: an array's length is filled in last.")
        row = np.dtype((np.float32, embedder.embed([""]).shape[1:]))
    fields = {f"{prefix}vector": Vector}
    return ModelStep(partial(_with_vectors, embedder), ["embed"], fields=fields, row=row)


def _with_vectors(model: Embedder, batch: Batch) -> Outcome:
    vectors: Any = model.embed(batch.texts)
    return _outcome(batch, [vectors], vectors.any(axis=1))


def _outcome(batch: Batch, added: Columns, has_features: np.ndarray) -> Outcome:
    return Outcome(
        batch, added, CorpusCounts(kept=len(has_features), unjudged=int((~has_features).sum()))
    )
