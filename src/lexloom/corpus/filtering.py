"""The step that keeps the records which pass a model's test."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.scoring import Labels, label_columns
from lexloom.corpus.shards import ModelStep, Outcome
from lexloom.datasets.records import Batch
from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import choose, passes
from lexloom.models.protocols import Labeller, Model, Predictions, WordPredictor, require
from lexloom.options import Rule


class Judgement(NamedTuple):
    """Each array has an item for each text."""

    scores: np.ndarray  # The probability or perplexity by which texts are ranked.
    failures: Mapping[str, np.ndarray]  # By reason. A text counts under the first that it has.


Test = Callable[[Sequence[str]], Judgement]


def filtering_step(
    model: Model,
    label: Labels,
    min_probability: float | None,
    min_perplexity: float | None,
    max_perplexity: float | None,
    ranked: bool,
) -> ModelStep:
    """If `ranked`, the step writes each record's score in its place, and NaN for a dropped one."""
    columns = label_columns(model, label)
    least = _limit(model, Labeller, "min_probability", min_probability, Rule(float, 0, 1))
    low = _limit(model, WordPredictor, "min_perplexity", min_perplexity, Rule(float, low=1))
    high = _limit(model, WordPredictor, "max_perplexity", max_perplexity, Rule(float, low or 1))
    labeller = require(model, (Labeller, WordPredictor), "Filtering")
    if not isinstance(model, WordPredictor):
        if not columns:
            raise LexloomError(
                "A classifier filters by ", Option("label"), ": say which label to keep."
            )
        # The top share goes by the label's probability, whichever label is the likeliest.
        test = partial(_label_test, labeller, columns, (least or 0) if ranked else least)
    elif low or high or ranked:
        test = partial(_fluency_test, model, low or 1, high or np.inf)
    else:
        options = Option("max_perplexity"), ", ", Option("min_perplexity"), " or "
        raise LexloomError("A language model filters by ", *options, Option("keep_top"), ".")
    settings = ["filter", columns, least, low, high]
    if ranked:
        return ModelStep(
            partial(_scores, test), settings, fields={"score": float}, row=np.dtype(float)
        )
    return ModelStep(partial(_kept, test), settings)


def _limit(model: Model, ability: type, name: str, value: float | None, rule: Rule) -> float | None:
    if value is None:
        return None
    require(model, ability, Option(name))
    return float(rule.check(name, value))


def _label_test(
    model: Labeller, columns: list[int], least: float | None, texts: Sequence[str]
) -> Judgement:
    def use(predictions: Predictions) -> tuple[Any, ...]:
        chosen = choose(model, predictions) if least is None else passes(predictions, least)
        scores = predictions.probabilities[:, columns].max(axis=1)
        return scores, predictions.has_features, chosen[:, columns].any(axis=1)

    scores, has_features, chosen = map(
        np.concatenate, zip(*model.map_verdicts(texts, use), strict=True)
    )
    reason = "another label" if least is None else "probability too low"
    return Judgement(scores, {"nothing known": ~has_features, reason: ~chosen})


def _fluency_test(model: WordPredictor, low: float, high: float, texts: Sequence[str]) -> Judgement:
    fluency = model.fluency(texts)
    limits = {
        "nothing known": ~np.isfinite(fluency.perplexity),
        "perplexity too low": fluency.perplexity < low,
        "perplexity too high": fluency.perplexity > high,
    }
    return Judgement(fluency.perplexity, {**fluency.flaws, **limits})


def _passing(judgement: Judgement) -> tuple[np.ndarray, CorpusCounts]:
    keep, dropped = np.ones(len(judgement.scores), bool), {}
    for reason, failed in judgement.failures.items():
        dropped[reason] = int((keep & failed).sum())
        keep &= ~failed
    return keep, CorpusCounts(kept=int(keep.sum()), dropped_by_reason=dropped)


def _kept(test: Test, batch: Batch) -> Outcome:
    keep, counts = _passing(test(batch.texts))
    return Outcome(batch.select(keep), [], counts)


def _scores(test: Test, batch: Batch) -> Outcome:
    keep, counts = _passing(judgement := test(batch.texts))
    scores: Any = np.where(keep, judgement.scores, np.nan)
    return Outcome(batch, [scores], counts)
