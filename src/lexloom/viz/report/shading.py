"""Aligns each token's value with the text as it was written, and picks the part to show."""

import functools
import unicodedata
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from lexloom.models.protocols import Model
from lexloom.text.joining import close_up
from lexloom.text.vocabulary import LINE_END
from lexloom.viz.style import visible

# About a paragraph. With a hundred texts on a page, more would only make it heavy.
_SHOWN_TOKENS = 90
_LONGEST_WORD = 40


class Piece(NamedTuple):
    token: str  # As the model spells it.
    written: str
    spaced: bool  # Whether white space comes before it.
    value: float | None = None


def pieces_of(model: Model, text: str) -> list[Piece]:
    tokenize, pieces = functools.cache(model.tokenize), list[Piece]()
    for chunk in unicodedata.normalize("NFC", text).split():
        tokens, at = tokenize(chunk), 0
        # Where normalisation changed the length, offsets are lost, so the tokens are shown.
        if sum(map(len, tokens)) != len(chunk):
            chunk = "".join(tokens)
        for token in tokens:
            pieces.append(Piece(token, chunk[at : at + len(token)], at == 0))
            at += len(token)
    return pieces


def with_attributions(
    pieces: list[Piece], attributions: list[tuple[str, float]], longest: int
) -> list[Piece]:
    """Divide each word's or phrase's attribution evenly among its tokens, `longest` at most."""
    tokens, values = [piece.token for piece in pieces], [0.0] * len(pieces)
    places = defaultdict[str, list[int]](list)
    for size in range(1, longest + 1):
        for start in range(len(tokens) - size + 1):
            phrase = " ".join(tokens[start : start + size])
            for name in {phrase, phrase if phrase.isascii() else close_up(phrase)}:
                places[name] += range(start, start + size)
    for name, value in attributions:
        for place in places[name]:
            values[place] += value / len(places[name])
    return [piece._replace(value=value) for piece, value in zip(pieces, values, strict=True)]


def attributed(model: Model, text: str, attributions: list[tuple[str, float]]) -> list[Piece]:
    pieces, options = pieces_of(model, text), model.info()["options"]
    read = slice(options["max_tokens"])
    pieces[read] = with_attributions(pieces[read], attributions, options["ngrams"])
    return pieces


def with_scores(pieces: list[Piece], scores: list[tuple[str, float]]) -> list[Piece]:
    """`scores` follows the text, but may pass over tokens. Those keep None."""
    result, at = [], 0
    for piece in pieces:
        if at < len(scores) - 1 and scores[at][0] == LINE_END != piece.token:
            at += 1  # A line's end inside the text has no piece.
        if at < len(scores) and scores[at][0] == piece.token:
            piece, at = piece._replace(value=scores[at][1]), at + 1
        result.append(piece)
    return result


def excerpt(pieces: list[Piece], full_shade: float | None = None) -> dict[str, Any]:
    """The argument of the `shaded` macro: the span of the text with the largest values.

    `full_shade` is the value that gets the darkest shade. It defaults to this text's largest.
    """
    weights = np.abs([piece.value or 0.0 for piece in pieces])
    full_shade = full_shade or weights.max(initial=0) or 1
    start = 0
    if len(pieces) > _SHOWN_TOKENS:
        # A Hann window centres the span on the largest values, with context on both sides.
        taper = 1 + np.hanning(_SHOWN_TOKENS)
        start = int(np.convolve(weights**2, taper, "valid").argmax())
    words = [
        {
            "text": visible(piece.written, _LONGEST_WORD),
            "spaced": piece.spaced and at > 0,
            "value": piece.value,
            "shade": round(min(abs(piece.value or 0) / full_shade, 1), 2),
        }
        for at, piece in enumerate(pieces[start : start + _SHOWN_TOKENS])
    ]
    return {"words": words, "before": start > 0, "after": start + len(words) < len(pieces)}
