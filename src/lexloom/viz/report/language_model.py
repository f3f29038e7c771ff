"""What the report says about a language model."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lexloom.datasets.summary import counted
from lexloom.models.protocols import WordPredictor
from lexloom.text.joining import join_tokens
from lexloom.text.vocabulary import LINE_END
from lexloom.viz.report.sample import Row, take_sample
from lexloom.viz.report.shading import Piece, excerpt, pieces_of, with_scores

_MOST_ROWS = 100_000
# Scoring a token costs about one multiplication for each parameter. This is a few seconds' worth.
_MOST_MULTIPLICATIONS = 3 * 10**11
_MOST_TOKENS = 1_000_000
_BYTES_PER_TOKEN = 4
# Windows are ranked one call at a time.
_RANKED_WINDOWS = 3000
_SHOWN_LINES = 12
_PROMPTS = 8
_SUGGESTIONS = 5
# A line of a word or two is extreme by chance, and would crowd out those that say something.
_FEWEST_TOKENS = 4


def describe(model: WordPredictor, rows: Iterable[Row] | None) -> dict[str, Any]:
    """The values of `report_language_model.html`."""
    if rows is None:
        return _writing(model, [])
    budget = min(_MOST_TOKENS, _MOST_MULTIPLICATIONS // model.info()["parameters"])
    sample = take_sample(rows, _MOST_ROWS, budget * _BYTES_PER_TOKEN, model)
    texts = [row.text for row in sample.rows]
    scores, fluency = model.evaluate(texts), model.fluency(texts)
    perplexities, usable = fluency.perplexity, np.isfinite(fluency.perplexity)
    long_enough = usable & (fluency.known_words >= _FEWEST_TOKENS)
    if long_enough.sum() >= 2 * _SHOWN_LINES:
        usable = long_enough

    def line(at: int) -> dict[str, Any]:
        pieces = [*pieces_of(model, texts[at]), Piece(LINE_END, "¶", True)]
        pieces = with_scores(pieces, model.log_probabilities(texts[at]))
        if pieces[-1].value is None:  # A model trained on windows predicts no line end.
            pieces.pop()
        return _line(model, sample.rows[at].place, pieces, perplexities[at])

    # Of lines with the same tokens, the first is kept.
    distinct = {tuple(model.tokenize(texts[at])): at for at in np.flatnonzero(usable)[::-1]}
    ranked = sorted(distinct.values(), key=lambda at: (perplexities[at], at))
    prefixes = [model.tokenize(text[:200]) for text in texts[:: max(len(texts) // 50, 1)]]
    return {
        "data": sample,
        "scores": scores,
        "extremes": {name: list(map(line, end)) for name, end in _extremes(ranked).items()},
        **_writing(model, prefixes),
    }


def describe_windows(model: WordPredictor, inputs: ArrayLike, targets: ArrayLike) -> dict[str, Any]:
    """The same for ready-made windows, of which only the last word is scored."""
    scores, words = model.evaluate_windows(inputs, targets), model.vocabulary_
    windows = np.column_stack([inputs, targets]).astype(np.intp)
    chosen = np.random.default_rng(0).permutation(len(windows))[:_RANKED_WINDOWS]
    spelled = {tuple(words[word] for word in windows[at]): at for at in chosen}
    lines = []
    for tokens, at in spelled.items():
        scored = model.log_probabilities(" ".join(tokens))
        if own := [score for token, score in scored if token != LINE_END]:
            pieces = [Piece(token, token, True) for token in tokens]
            pieces[-1] = pieces[-1]._replace(value=own[-1])
            lines.append(_line(model, f"inputs[{at}]", pieces, math.exp(min(-own[-1], 700))))
    return {
        "data": counted(len(windows), "window(s)"),
        "scores": scores,
        "ranked": len(lines),
        "extremes": _extremes(sorted(lines, key=lambda line: line["perplexity"])),
        **_writing(model, [list(tokens) for tokens in spelled][:50]),
    }


def _extremes(ranked: list[Any]) -> dict[str, list[Any]]:
    """The last few, last first, and the first few. Nothing is in both."""
    count = min(_SHOWN_LINES, len(ranked) // 2)
    return {"Most": ranked[count:][::-1][:_SHOWN_LINES], "Least": ranked[:count]}


def _line(model: WordPredictor, place: str, pieces: list[Piece], value: float) -> dict[str, Any]:
    # One scale for every line. It ends well past the surprisal of a uniform distribution.
    full_shade = 1.5 * math.log(len(model.vocabulary_) + 1)
    return {"place": place, "perplexity": float(value), "text": excerpt(pieces, full_shade)}


def _writing(model: WordPredictor, prefixes: list[list[str]]) -> dict[str, Any]:
    """Suggestions and continuations, after prefixes from the data or else the model's own."""
    if not prefixes:
        # A model trained on windows never saw a line begin, so it gets a word to start from.
        starts = [""] if LINE_END in model.vocabulary_ else model.vocabulary_[:50]
        written = (model.generate(starts[seed % len(starts)], 5, seed=seed) for seed in range(50))
        prefixes = list(map(model.tokenize, written))
    prompts: dict[str, None] = {}
    for tokens in filter(None, prefixes):
        tokens = tokens[: min(3, max(len(tokens) - 1, 1))]
        natural = join_tokens("", tokens)
        prompts[natural if model.tokenize(natural) == tokens else " ".join(tokens)] = None
    samples = []
    for seed, prompt in enumerate(list(prompts)[:_PROMPTS]):
        continuation = model.generate(prompt, 24, seed=seed)[len(prompt) :]
        samples.append((prompt, continuation, model.suggest(prompt, _SUGGESTIONS)))
    return {"samples": samples, "line_end": LINE_END}
