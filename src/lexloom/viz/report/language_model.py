"""What the report says about a language model."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lexloom.datasets.summary import counted
from lexloom.models.language_model.data import checked_windows
from lexloom.models.language_model.model import LanguageModel
from lexloom.text.joining import join_tokens
from lexloom.text.vocabulary import LINE_END
from lexloom.viz.report.sample import Row, take_sample
from lexloom.viz.report.shading import Piece, excerpt, pieces_of, tokenizer_of, with_scores

_MOST_ROWS = 100_000
# Scoring a token costs about one multiplication for each parameter. This is a few seconds' worth.
_MOST_PRODUCTS = 3 * 10**11
_MOST_TOKENS = 1_000_000
_BYTES_A_TOKEN = 4
# Windows are ranked one call at a time.
_RANKED_WINDOWS = 3000
_SHOWN_LINES = 12
_PROMPTS = 8
# A line of a word or two is extreme by chance, and would crowd out those that say something.
_FEWEST_TOKENS = 4


def _token_budget(model: LanguageModel) -> int:
    return min(_MOST_TOKENS, _MOST_PRODUCTS // model.info()["parameters"])


def describe(model: LanguageModel, rows: Iterable[Row] | None) -> dict[str, Any]:
    """The values of `report_language_model.html`."""
    if rows is None:
        return {"data": None, **_writing(model, [])}
    sample = take_sample(rows, _MOST_ROWS, _token_budget(model) * _BYTES_A_TOKEN)
    texts, tokenizer = sample.texts, tokenizer_of(model.options_)
    scores, perplexities = model.evaluate(texts), model.perplexity(texts)
    usable = np.isfinite(perplexities)
    long_enough = usable & (np.diff(tokenizer.split_all(texts)[1]) >= _FEWEST_TOKENS)
    if long_enough.sum() >= 2 * _SHOWN_LINES:
        usable = long_enough

    def line(at: int) -> tuple[str, list[Piece]]:
        pieces = [*pieces_of(tokenizer, texts[at]), Piece(LINE_END, "¶", True)]
        pieces = with_scores(pieces, model.log_probabilities(texts[at]))
        # A model trained on windows predicts no line end.
        return sample.rows[at].place, pieces[:-1] if pieces[-1].value is None else pieces

    distinct = {texts[at]: at for at in np.flatnonzero(usable)[::-1].tolist()}
    ranked = sorted(distinct.values(), key=lambda at: (perplexities[at], at))
    most, least = (
        [_line(model, *line(at), perplexities[at]) for at in end] for end in _ends(ranked)
    )
    openings = [tokenizer.split(text[:200]) for text in texts[:: max(len(texts) // 50, 1)]]
    return {
        "data": sample.describe(),
        "scores": scores,
        "unit": "line",
        "most_surprising": most,
        "least_surprising": least,
        **_writing(model, openings),
    }


def describe_windows(model: LanguageModel, inputs: ArrayLike, targets: ArrayLike) -> dict[str, Any]:
    """The same for ready-made windows, of which only the last word is scored."""
    words = model.vocabulary_
    checked = checked_windows(inputs, targets, len(words), None)
    windows = np.column_stack([checked.stream.reshape(-1, checked.stride), checked.targets])
    chosen = np.random.default_rng(0).permutation(len(windows))[: _token_budget(model)]
    scores = model.evaluate_windows(windows[chosen, :-1], windows[chosen, -1])
    data = counted(len(windows), "window(s)")

    spelled = {tuple(words[word] for word in windows[at]): at for at in chosen[:_RANKED_WINDOWS]}
    lines = []
    for tokens, at in spelled.items():
        for token, score in model.log_probabilities(" ".join(tokens))[::-1]:
            if token != LINE_END:
                pieces = [Piece(token, token, True) for token in tokens]
                pieces[-1] = pieces[-1]._replace(value=score)
                lines.append((f"inputs[{at}]", pieces, math.exp(min(-score, 700))))
                break
    ranked = sorted(lines, key=lambda line: line[2])
    most, least = ([_line(model, *line) for line in end] for end in _ends(ranked))
    return {
        "data": data if len(chosen) == len(windows) else f"a random {len(chosen):,} of {data}",
        "scores": scores,
        "unit": "window",
        "ranked": len(lines),
        "most_surprising": most,
        "least_surprising": least,
        **_writing(model, [list(tokens) for tokens in spelled][:50]),
    }


def _ends(ranked: list[Any]) -> tuple[list[Any], list[Any]]:
    """The last few, last first, and the first few. Nothing is in both."""
    count = min(_SHOWN_LINES, len(ranked) // 2)
    return ranked[count:][::-1][:_SHOWN_LINES], ranked[:count]


def _line(model: LanguageModel, place: str, pieces: list[Piece], value: float) -> dict[str, Any]:
    # One scale for every line. Its end is well past the surprise of a blind guess.
    full_shade = 1.5 * math.log(len(model.vocabulary_) + 1)
    return {"place": place, "perplexity": float(value), "text": excerpt(pieces, full_shade)}


def _writing(model: LanguageModel, openings: list[list[str]]) -> dict[str, Any]:
    """Suggestions and continuations, after openings from the data or else the model's own."""
    tokenizer = tokenizer_of(model.options_)
    if not openings:
        # A model trained on windows never saw a line begin, so it gets a word to start from.
        starts = [""] if LINE_END in model.vocabulary_ else model.vocabulary_[:50]
        written = (model.generate(starts[seed % len(starts)], 5, seed=seed) for seed in range(50))
        openings = [tokenizer.split(text) for text in written]
    prompts: dict[str, None] = {}
    for tokens in filter(None, openings):
        tokens = tokens[: min(3, max(len(tokens) - 1, 1))]
        spaced = " ".join(tokens)
        natural = join_tokens("", tokens)
        prompts[natural if tokenizer.split(natural) == tokens else spaced] = None
    chosen = list(prompts)[:_PROMPTS]
    return {
        "suggestions": [(prompt, model.suggest(prompt, k=5)) for prompt in chosen],
        "generated": [
            (prompt, model.generate(prompt, 24, seed=seed)[len(prompt) :])
            for seed, prompt in enumerate(chosen)
        ],
        "line_end": LINE_END,
    }
