"""What the report says about a model that has only its vectors to show."""

from typing import Any

import numpy as np

from lexloom.vectors import WordVectors
from lexloom.viz.maps.layout import shareable_words

_SHOWN_WORDS = 24
_NEIGHBOURS = 8
# Neighbours come from the commonest words, which a reader can judge.
_CANDIDATES = 10_000
# The words to show are spread over these ranks. Those before are mostly grammar.
_FIRST_RANK, _LAST_RANK = 100, 2000


def describe(vectors: WordVectors) -> dict[str, Any]:
    """The values of `report_vectors.html`."""
    common = vectors.select(shareable_words(vectors)[:_CANDIDATES])
    words = [word for word in common.words[:_LAST_RANK] if word[:1].isalpha()] or common.words
    first = min(_FIRST_RANK, len(words) // 10) + 1
    ranks = np.geomspace(first, len(words) + 1, _SHOWN_WORDS, endpoint=False).astype(int)
    shown = [word for rank, word in enumerate(words, 1) if rank in ranks]
    return {"neighbours": {word: common.most_similar(word, _NEIGHBOURS) for word in shown}}
