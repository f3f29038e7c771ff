"""Cuts a very long text, such as a whole corpus on one line, into pieces of a paragraph's size."""

import re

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
