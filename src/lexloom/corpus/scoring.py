"""The steps that add a model's prediction, or a vector, to each record."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Outcome, Step
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.records import Columns, Vector, as_tuple
from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import predicted
from lexloom.models.labelling.labels import Label
from lexloom.models.protocols import (
    Embedder,
    Labeller,
    Model,
    Predictions,
    Regressor,
    WordPredictor,
    require,
)
from lexloom.options import Rule
from lexloom.storage.atomic import is_stream

Labels = Label | Iterable[Label] | None


def label_columns(model: Model, labels: Labels) -> list[int]:
    """The column of the model's probabilities for each label that a user names."""
    if not (names := list(map(str, as_tuple(labels)))):
        return []
    labeller = require(model, Labeller, Option("label"))
    known = set(map(str, labeller.classes_))
    # fastText's users are in the habit of writing the prefix.
    wanted = (name if name in known else name.removeprefix(PREFIX) for name in names)
    return sorted(set(map(labeller.label_index, wanted)))


def label_probability(model: Labeller, predictions: Predictions, columns: list[int]) -> np.ndarray:
    """Exclusive labels add up. Of labels that may apply together, the likeliest counts."""
    chosen = predictions.probabilities[:, columns].astype(np.float64)
    return chosen.max(axis=1) if model.multi_label_ else chosen.sum(axis=1).clip(max=1)


def scoring_step(model: Model, threshold: float | None, label: Labels, prefix: str) -> Step:
    columns = label_columns(model, label)
    require(model, (Labeller, Regressor, WordPredictor), "Scoring")
    if isinstance(model, Regressor) and threshold is None:
        return Step(partial(_with_scores, model), ["score"], {f"{prefix}predicted_score": float})
    if isinstance(model, WordPredictor) and threshold is None:
        return Step(partial(_with_perplexity, model), ["score"], {f"{prefix}perplexity": float})
    labeller = require(model, Labeller, Option("threshold"))
    if threshold is not None:
        threshold = Rule(float, 0, 1).check("threshold", threshold)
    kind: Any = type(labeller.classes_.tolist()[0])
    fields: dict[str, Any] = {"predicted_label": kind, "probability": float}
    if labeller.multi_label_:
        fields = {"predicted_label": list[kind], "probability": list[float]}
    if columns:
        fields["label_probability"] = float
    fields = {f"{prefix}{name}": kind for name, kind in fields.items()}
    apply = partial(_with_labels, labeller, threshold, columns)
    return Step(apply, ["score", threshold, columns], fields)


def _with_labels(
    model: Labeller, threshold: float | None, columns: list[int], texts: list[str]
) -> Outcome:
    def use(predictions: Predictions) -> tuple[Columns, np.ndarray]:
        asked_for = [label_probability(model, predictions, columns).tolist()] if columns else []
        return [*predicted(model, predictions, threshold), *asked_for], predictions.has_features

    parts, has_features = zip(*model.map_verdicts(texts, use), strict=True)
    added = [list(chain.from_iterable(column)) for column in zip(*parts, strict=True)]
    return _outcome(added, np.concatenate(has_features))


def _with_scores(model: Regressor, texts: list[str]) -> Outcome:
    scored = model.score_texts(texts)
    return _outcome([scored.scores.tolist()], scored.has_features)


def _with_perplexity(model: WordPredictor, texts: list[str]) -> Outcome:
    fluency = model.fluency(texts)
    return _outcome([fluency.perplexity.tolist()], fluency.known_words > 0)


def embedding_step(model: Model, output: str, prefix: str) -> Step:
    embedder, row = require(model, Embedder, "Embedding"), None
    if Path(output).suffix.lower() == ".npy":
        if is_stream(output):
            raise LexloomError(f"{output} must be a file: an array's length is filled in last.")
        row = np.dtype((np.float32, embedder.embed([""]).shape[1:]))
    fields = {f"{prefix}vector": Vector}
    return Step(partial(_with_vectors, embedder), ["embed"], fields, row)


def _with_vectors(model: Embedder, texts: list[str]) -> Outcome:
    vectors: Any = model.embed(texts)
    return _outcome([vectors], vectors.any(axis=1))


def _outcome(added: list[Any], known: np.ndarray) -> Outcome:
    return Outcome(added, CorpusCounts(kept=len(known), unknown=int((~known).sum())))
