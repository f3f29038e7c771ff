"""Cuts a very long text, such as a whole corpus on one line, into pieces of a paragraph's size."""

import re
from collections.abc import Iterator
from typing import Any

from lexloom.text.inputs import as_column

# In characters. An article or a chapter is shorter, and stays one text.
LONG_TEXT = 100_000
# Up to 1,000 characters that end in white space, or in punctuation where a script has no spaces.
_PARAGRAPH = re.compile(r".{1,1000}(?:\s|\Z)|.{1,1000}[。！？，、]|.{1,1000}", re.DOTALL)


def paragraphs(text: str, unfinished: bool = False) -> list[str]:
    """Pieces that join to give `text`. A text of ordinary length is its only piece.

    If the text is `unfinished`, its last piece is left long. Cutting that with what follows gives
    the same pieces as cutting the whole text at once.
    """
    if len(text) <= LONG_TEXT:
        return [text]
    pieces: list[str] = []
    for match in _PARAGRAPH.finditer(text):
        if unfinished and len(text) - match.end() <= LONG_TEXT:
            return [*pieces, text[match.start() :]]
        pieces.append(match[0])
    return pieces


def in_paragraphs(texts: Any) -> Iterator[Any]:
    """A very long text comes as its lines or their pieces. What is no string passes through."""
    for text in as_column(texts, "texts"):
        if isinstance(text, str) and len(text) > LONG_TEXT:
            for line in re.finditer(r"[^\r\n]+", text):
                yield from paragraphs(line[0])
        else:
            yield text
