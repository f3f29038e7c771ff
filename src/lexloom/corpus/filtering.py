"""The step that keeps the records which pass a model's test."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.scoring import Labels, label_columns, label_probability
from lexloom.corpus.shards import Outcome, Step
from lexloom.corpus.top_share import FAILED, RANK, sort_keys
from lexloom.errors import LexloomError, Option
from lexloom.limits import MAX_SCORE
from lexloom.models.labelling.decisions import choose
from lexloom.models.protocols import Labeller, Model, Predictions, Regressor, WordPredictor, require
from lexloom.options import Rule

# For each text: its score as in RANK, the cost by which it is ranked, and whether it fails, by
# reason. A text counts under the first reason that it has.
TestResult = tuple[np.ndarray, np.ndarray, Mapping[str, np.ndarray]]
Limits = tuple[float | None, float | None]  # The lowest and the highest value to keep.

# With 5, the best tenth of English, Korean or Chinese sentences are about as long as the rest.
_PSEUDO_WORDS = 5


def filtering_step(
    model: Model,
    label: Labels,
    least: float | None,
    perplexity: Limits,
    score: Limits,
    ranked: bool,
) -> Step:
    """`least` is a probability. If `ranked`, the step writes a RANK in place of each record."""
    columns = label_columns(model, label)
    least = _limit(model, Labeller, "min_probability", least, Rule(float, 0, 1), None)
    fluent = _range(model, WordPredictor, "perplexity", perplexity, 1, np.inf)
    scored = _range(model, Regressor, "score", score, -MAX_SCORE, MAX_SCORE)
    judge = require(model, (Labeller, Regressor, WordPredictor), "Filtering")
    if isinstance(model, Labeller):
        if not columns:
            raise LexloomError("A classifier filters by ", Option("label"), ": say which to keep.")
        # The top share goes by the label's probability, whichever label is the likeliest.
        test = partial(_label_test, model, columns, (least or 0) if ranked else least, ranked)
    elif not ranked and perplexity == score == (None, None):
        measure = "score" if isinstance(model, Regressor) else "perplexity"
        options = Option(f"max_{measure}"), ", ", Option(f"min_{measure}"), " or "
        raise LexloomError("Say what to keep, with ", *options, Option("keep_top"), ".")
    elif isinstance(model, Regressor):
        test = partial(_score_test, model, *scored)
    else:
        test = partial(_fluency_test, judge, *fluent)
    row, worst = RANK if ranked else None, np.max if isinstance(model, WordPredictor) else np.min
    settings = ["filter", columns, least, fluent, scored]
    return Step(partial(_filter, test, ranked), settings, row=row, worst=worst)


def _limit(model: Model, ability: type, name: str, value: Any, rule: Rule, unset: Any) -> Any:
    if value is None:
        return unset
    require(model, ability, Option(name))
    return rule.check(name, value)


def _range(model: Model, ability: type, name: str, given: Limits, low: float, high: float) -> Any:
    low = _limit(model, ability, f"min_{name}", given[0], Rule(float, low, high), low)
    return low, _limit(model, ability, f"max_{name}", given[1], Rule(float, low, high), high)


def _label_test(
    model: Labeller, columns: list[int], least: float | None, ranked: bool, texts: list[str]
) -> TestResult:
    def use(predictions: Predictions) -> tuple[Any, ...]:
        scores = label_probability(model, predictions, columns)
        odds = _log_odds(model, predictions.log_odds(), columns) if ranked else scores
        passed = choose(model, predictions)[:, columns].any(1) if least is None else scores >= least
        return scores, odds, predictions.has_features, passed

    parts = model.map_verdicts(texts, use)
    scores, odds, known, passed = map(np.concatenate, zip(*parts, strict=True))
    other = "another label" if model.multi_label_ or not model.floor_ else "another label or none"
    reason = other if least is None else "probability too low"
    return scores, -odds, {"nothing known": ~known, reason: ~passed}


def _log_odds(model: Labeller, odds: np.ndarray, columns: list[int]) -> np.ndarray:
    """Those of `label_probability`, from each label's. They do not saturate as it does."""
    if model.multi_label_ or len(columns) == 1:
        return odds[:, columns].max(axis=1)
    log_p, log_sum = -np.logaddexp(0, -odds), partial(np.logaddexp.reduce, axis=1)
    return log_sum(log_p[:, columns]) - log_sum(np.delete(log_p, columns, axis=1))


def _score_test(model: Regressor, low: float, high: float, texts: list[str]) -> TestResult:
    scores, unclipped, _, known = model.score_texts(texts)
    failures = {"score too low": scores < low, "score too high": scores > high}
    # Centred, since a key has 32 bits for the cost, and the scores may lie far from 0.
    return scores, model.baseline() - unclipped, {"nothing known": ~known, **failures}


def _fluency_test(model: WordPredictor, low: float, high: float, texts: list[str]) -> TestResult:
    fluency = model.fluency(texts)
    # A Bayesian average of the cross-entropy. The prior is a uniform guess at the vocabulary.
    weight = _PSEUDO_WORDS / (_PSEUDO_WORDS + fluency.known_words + 1)  # 1 for the line's end.
    costs = (1 - weight) * np.log(fluency.perplexity) + weight * np.log(len(model.vocabulary_))
    failures = {
        **fluency.flaws,
        "nothing known": ~np.isfinite(fluency.perplexity),
        "perplexity too low": fluency.perplexity < low,
        "perplexity too high": fluency.perplexity > high,
    }
    return fluency.perplexity, costs, failures


def _filter(test: Callable[[list[str]], TestResult], ranked: bool, texts: list[str]) -> Outcome:
    (scores, costs, failures), keep, dropped = test(texts), np.ones(len(texts), bool), {}
    for reason, failed in failures.items():
        dropped[reason] = int((keep & failed).sum())
        keep &= ~failed
    counts = CorpusCounts(int(keep.sum()), dropped)
    if not ranked:
        return Outcome([], counts, keep)
    keys = np.where(keep, sort_keys(costs, texts), FAILED)
    return Outcome([np.rec.fromarrays([keys, scores], RANK)], counts)
