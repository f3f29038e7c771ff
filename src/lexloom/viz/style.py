"""The colours, and the form in which a word is shown, that figures and pages share."""

import colorsys
import re

INK = "#1f2430"
MUTED = "#667085"
RULE = "#e4e7ec"
RIGHT = "#1f63c6"
WRONG = "#c8500a"

# Dark enough to read as small text on white. The first two stay apart for colour-blind readers.
_PALETTE = (
    "#c8500a",
    "#1f63c6",
    "#16834a",
    "#a832a0",
    "#8a6d00",
    "#0a8090",
    "#cf2745",
    "#6346d0",
    "#5c7d0c",
    "#85492f",
    "#27406e",
    "#c9467f",
)
DISTINCT_COLOURS = len(_PALETTE)

# Control characters, surrogates and non-characters: no font draws them, and XML forbids most.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def colour(group: int) -> str:
    """The colour of a group, and grey for -1."""
    if group < 0:
        return MUTED
    if group < len(_PALETTE):
        return _PALETTE[group]
    # Steps of the golden ratio never land on the same hue twice.
    channels = colorsys.hls_to_rgb(group * 0.618034 % 1, 0.24 + 0.05 * (group % 3), 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def visible(word: str, limit: int | None = None) -> str:
    """The word itself, unless it would show as nothing or is longer than `limit`."""
    if not word.strip():
        word = ascii(word)
    word = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], word)
    return word if limit is None or len(word) <= limit else word[: limit - 1] + "…"
