"""Detokenization: joins tokens with the spacing that people write."""

import re
from collections.abc import Iterable

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f"
_NO_SPACE_BEFORE = re.compile(rf"[.,;:!?%)\]}}»”…،؟।/-]$|\.\.\.$|n't$|'[a-z]{{1,2}}$|[{_UNSPACED}]")
_NO_SPACE_AFTER = re.compile(rf"(?:[(\[{{«“¿¡$£#@/{_UNSPACED}]|(?<!-)-)$")
_CLITICS = frozenset({"s", "t", "d", "m", "ll", "re", "ve"})


def join_tokens(text: str, tokens: Iterable[str]) -> str:
    """`text` as it was typed, followed by the tokens."""
    previous = text[-1:]
    for token in tokens:
        if token in _CLITICS and previous == "'":
            text = text[:-1].rstrip() + "'"  # It was an apostrophe, not a quotation mark.
            no_space = True
        elif token in "\"'":
            no_space = _is_open(text, token) or (token == "'" and previous.endswith("s"))
        else:
            opened = previous in ('"', "'") and _is_open(text, previous)
            no_space = opened or bool(_NO_SPACE_BEFORE.match(token))
        at_start = not text or text[-1].isspace()
        text += token if no_space or at_start or _NO_SPACE_AFTER.search(text[-2:]) else f" {token}"
        previous = token
    return text


def close_up(phrase: str) -> str:
    """Take the spaces out from between characters of scripts that are written without them."""
    return re.sub(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", phrase)


def _is_open(text: str, quote: str) -> bool:
    """Whether the last such quote, leaving aside those inside words, began a quotation."""
    quotes = re.findall(rf"(?<![^\s(\[])({quote})|{quote}(?!\w)", text)
    return bool(quotes and quotes[-1])
