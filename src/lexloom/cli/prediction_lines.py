"""Turns batches of texts into the lines that `predict` prints."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from lexloom import LanguageModel, TextClassifier
from lexloom.cli.terminal import printable, to_json
from lexloom.corpus.fields import score_fields
from lexloom.errors import LexloomError
from lexloom.runtime.threads import spans

# One text's labels or words with their probabilities, best first.
Ranking = Iterable[tuple[Any, float]]
Ranker = Callable[[list[str]], Iterable[Ranking]]
Formatter = Callable[[Ranking, int], str]

_SUGGESTIONS = 5
# Probabilities worked out between two writes. This bounds memory, and the wait for a first line.
_BLOCK_PROBABILITIES = 2**22


def prediction_lines(
    model: LanguageModel | TextClassifier,
    k: int | None,
    threshold: float | None,
    prefix: str | None,
    as_json: bool,
) -> Callable[[list[str]], Iterator[Iterable[str]]]:
    """A function from texts to their lines, which come a block at a time."""
    if isinstance(model, TextClassifier):
        if prefix is not None:
            raise LexloomError("--prefix is for a language model, and this is a classifier.")
        key, choices = "label", len(model.classes_)
        rank = _predicted(model, threshold) if k is None else _likeliest(model, k, threshold or 0)
    else:
        if threshold is not None:
            raise LexloomError("--threshold is for a classifier, and this is a language model.")
        key, choices = "word", len(model.vocabulary_)
        rank = _suggested(model, k or _SUGGESTIONS, prefix or "")
    line = _json_formatter(key) if as_json else _plain_formatter(key)

    def lines(texts: list[str]) -> Iterator[Iterable[str]]:
        for start, stop in spans(len(texts), max(_BLOCK_PROBABILITIES // choices, 1)):
            block = texts[start:stop]
            yield map(line, rank(block), model.known_words(block).tolist())

    return lines


def _predicted(model: TextClassifier, threshold: float | None) -> Ranker:
    _, compute = score_fields(model, threshold)

    def rank(texts: list[str]) -> Iterable[Ranking]:
        labels, probabilities = compute(texts)
        if model.multi_label_:
            return map(zip, labels, probabilities)
        return (
            () if pair[0] is None else (pair,) for pair in zip(labels, probabilities, strict=True)
        )

    return rank


def _likeliest(model: TextClassifier, k: int, threshold: float) -> Ranker:
    def rank(texts: list[str]) -> Iterable[Ranking]:
        probabilities = model.predict_proba(texts)
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
        best = np.take_along_axis(probabilities, order, axis=1)
        counts = (best >= threshold).sum(axis=1).tolist()
        rows = zip(model.classes_[order].tolist(), best.tolist(), counts, strict=True)
        return (zip(labels[:count], row, strict=False) for labels, row, count in rows)

    return rank


def _suggested(model: LanguageModel, k: int, prefix: str) -> Ranker:
    return lambda texts: (model.suggest(text, k, prefix) for text in texts)


def _plain_formatter(key: str) -> Formatter:
    spelled, nothing = functools.cache(printable), f"(no {key})"

    def line(ranking: Ranking, known_words: int) -> str:
        pairs = "\t".join([f"{spelled(name)}\t{chance:.4f}" for name, chance in ranking]) or nothing
        return pairs if known_words else f"{pairs}\t(no known word)"

    return line


def _json_formatter(key: str) -> Formatter:
    # Each name is encoded once: a call of json.dumps for each row would outlast the prediction.
    opening = functools.cache(lambda name: f'{{"{key}": {to_json(name)}, "probability": ')

    def line(ranking: Ranking, known_words: int) -> str:
        entries = [
            f"{opening(name)}{chance if math.isfinite(chance) else 'null'}}}"
            for name, chance in ranking
        ]
        return f'{{"predictions": [{", ".join(entries)}], "known_words": {known_words}}}'

    return line
