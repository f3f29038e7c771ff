"""Turns texts into the lines that `predict` prints."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from lexloom.cli.terminal import printable, to_json
from lexloom.errors import Option
from lexloom.models.labelling.decisions import passes, predicted
from lexloom.models.protocols import Labeller, Model, Predictions, Regressor, WordPredictor, require

# One text's labels or words with their probabilities, best first.
Ranking = Iterable[tuple[Any, float]]

_SUGGESTIONS = 5
# Each name is spelled once: doing so for each row would outlast the prediction.
_plain_name = functools.lru_cache(None, typed=True)(printable)
_json_name = functools.lru_cache(None, typed=True)(to_json)


def prediction_lines(
    model: Model,
    k: int | None,
    threshold: float | None,
    prefix: str | None,
    rare_words: bool,
    as_json: bool,
) -> Callable[[Sequence[str]], Iterable[str]]:
    """A function from texts to their lines."""
    line = _json_line if as_json else _plain_line
    if prefix is not None or rare_words:
        require(model, WordPredictor, Option("rare_words" if rare_words else "prefix"))
    if isinstance(model, WordPredictor) and threshold is None:
        suggest = functools.partial(model.suggest, k=k or _SUGGESTIONS, rare_words=rare_words)
        return lambda texts: (
            line("word", suggest(text, prefix=prefix or ""), known)
            for text, known in zip(texts, model.known_words(texts).tolist(), strict=True)
        )
    if isinstance(model, Regressor) and threshold is None and k is None:
        return lambda texts: _score_lines(model, texts, as_json)
    needed_by = Option("threshold") if threshold is not None else "-k" if k else "predict"
    labeller = require(model, Labeller, needed_by)
    if threshold is None:  # A saved one holds for -k too.
        threshold = model.info().get("threshold")

    def lines(predictions: Predictions) -> list[str]:
        rankings = _rankings(labeller, predictions, k, threshold)
        # The count includes punctuation, which must not spare a text its flag.
        known = (
            predictions.known_words
            if as_json
            else predictions.known_words * predictions.has_features
        )
        return list(map(functools.partial(line, "label"), rankings, known.tolist()))

    return lambda texts: chain.from_iterable(labeller.map_verdicts(texts, lines))


def _score_lines(model: Regressor, texts: Sequence[str], as_json: bool) -> Iterable[str]:
    scores, _, known_words, has_features = (part.tolist() for part in model.score_texts(texts))
    rows = zip(scores, known_words, has_features, strict=True)
    if as_json:
        return (f'{{"score": {score}, "known_words": {known}}}' for score, known, _ in rows)
    return (f"{s:.6g}" + ("" if known and has else "\t(no known word)") for s, known, has in rows)


def _rankings(
    model: Labeller, predictions: Predictions, k: int | None, threshold: float | None
) -> Iterable[Ranking]:
    if k is None:
        pairs = zip(*predicted(model, predictions, threshold), strict=True)
        if model.multi_label_:
            return (zip(*pair, strict=True) for pair in pairs)
        return (() if label is None else [(label, probability)] for label, probability in pairs)
    order = np.argsort(-predictions.probabilities, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(predictions.probabilities, order, axis=1)
    counts = np.full(len(order), k) if threshold is None else passes(predictions, threshold).sum(1)
    rows = zip(model.classes_[order].tolist(), best.tolist(), counts.tolist(), strict=True)
    return (zip(labels[:count], row, strict=False) for labels, row, count in rows)


def _plain_line(key: str, ranking: Ranking, known_words: int) -> str:
    pairs = "\t".join([f"{_plain_name(name)}\t{p:.4f}" for name, p in ranking]) or f"(no {key})"
    return pairs if known_words else f"{pairs}\t(no known word)"


def _json_line(key: str, ranking: Ranking, known_words: int) -> str:
    entries = [
        f'{{"{key}": {_json_name(name)}, "probability": {p if math.isfinite(p) else "null"}}}'
        for name, p in ranking
    ]
    return f'{{"predictions": [{", ".join(entries)}], "known_words": {known_words}}}'
