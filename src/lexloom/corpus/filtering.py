"""The step that keeps the records which pass a model's test."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.scoring import Labels, label_columns
from lexloom.corpus.shards import Outcome, Step
from lexloom.corpus.top_share import FAILED, RANK
from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import choose, passes
from lexloom.models.protocols import Labeller, Model, Predictions, WordPredictor, require
from lexloom.options import Rule

# Each text's score, as in RANK, and which texts fail, by reason. Each counts under its first.
TestResult = tuple[np.ndarray, Mapping[str, np.ndarray]]


def filtering_step(
    model: Model,
    label: Labels,
    min_probability: float | None,
    min_perplexity: float | None,
    max_perplexity: float | None,
    ranked: bool,
) -> Step:
    """If `ranked`, the step writes a RANK in place of each record."""
    columns = label_columns(model, label)
    least = _limit(model, Labeller, "min_probability", min_probability, Rule(float, 0, 1))
    low = _limit(model, WordPredictor, "min_perplexity", min_perplexity, Rule(float, low=1))
    high = _limit(model, WordPredictor, "max_perplexity", max_perplexity, Rule(float, low or 1))
    labeller = require(model, (Labeller, WordPredictor), "Filtering")
    if not isinstance(model, WordPredictor):
        if not columns:
            raise LexloomError("A classifier filters by ", Option("label"), ": say which to keep.")
        # The top share goes by the label's probability, whichever label is the likeliest.
        test = partial(_label_test, labeller, columns, (least or 0) if ranked else least)
    elif low or high or ranked:
        test = partial(_fluency_test, model, low or 1, high or np.inf)
    else:
        options = Option("max_perplexity"), ", ", Option("min_perplexity"), " or "
        raise LexloomError("A language model filters by ", *options, Option("keep_top"), ".")
    settings = ["filter", columns, least, low, high]
    return Step(partial(_filter, test, ranked), settings, row=RANK if ranked else None)


def _limit(model: Model, ability: type, name: str, value: float | None, rule: Rule) -> float | None:
    if value is None:
        return None
    require(model, ability, Option(name))
    return float(rule.check(name, value))


def _label_test(model: Labeller, columns: list[int], least: Any, texts: list[str]) -> TestResult:
    def use(predictions: Predictions) -> tuple[Any, ...]:
        chosen = choose(model, predictions) if least is None else passes(predictions, least)
        scores = predictions.probabilities[:, columns].max(axis=1)
        return scores, predictions.has_features, chosen[:, columns].any(axis=1)

    scores, known, chosen = map(np.concatenate, zip(*model.map_verdicts(texts, use), strict=True))
    reason = "another label" if least is None else "probability too low"
    return -scores, {"nothing known": ~known, reason: ~chosen}


def _fluency_test(model: WordPredictor, low: float, high: float, texts: list[str]) -> TestResult:
    fluency = model.fluency(texts)
    return fluency.perplexity, {
        **fluency.flaws,
        "nothing known": ~np.isfinite(fluency.perplexity),
        "perplexity too low": fluency.perplexity < low,
        "perplexity too high": fluency.perplexity > high,
    }


def _filter(test: Callable[[list[str]], TestResult], ranked: bool, texts: list[str]) -> Outcome:
    (scores, failures), keep, dropped = test(texts), np.ones(len(texts), bool), {}
    for reason, failed in failures.items():
        dropped[reason] = int((keep & failed).sum())
        keep &= ~failed
    counts = CorpusCounts(int(keep.sum()), dropped)
    if not ranked:
        return Outcome([], counts, keep)
    # Without its sign, a float's bits sort as it does.
    keys = np.sign(scores).astype(np.int64) * (np.abs(scores, dtype=float).view(np.int64) >> 1)
    return Outcome([np.rec.fromarrays([np.where(keep, keys, FAILED), scores], RANK)], counts)
