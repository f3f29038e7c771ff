"""The demo's data, which needs no download: Python's own manual, and ten phrases."""

import random
import re

from lexloom.errors import LexloomError

# From the example in Jason Brownlee's tutorial on word embeddings.
PHRASES = {
    "well done": "positive",
    "good work": "positive",
    "great effort": "positive",
    "nice work": "positive",
    "excellent": "positive",
    "weak": "negative",
    "poor effort": "negative",
    "not good": "negative",
    "poor work": "negative",
    "could have done better": "negative",
}

_HELD_OUT_SHARE = 0.1
_FEWEST_WORDS = 5
# Prompts, grammar rules, table borders and the lines under headings.
_NOT_PROSE = re.compile(r">>>|::=|[-=*~^]{4}|\|")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z])")


def manual_sentences() -> tuple[list[str], list[str]]:
    """Sentences of the language reference that `help()` shows: those to train on, and the rest."""
    try:
        from pydoc_data.topics import topics
    except ImportError:
        raise LexloomError(
            "The demo reads the manual in pydoc_data, which this Python was installed without."
        ) from None
    # Topics repeat each other's text, and a copy among the held-out lines would flatter the score.
    distinct = {
        tuple(re.findall(r"\w+", sentence.lower())): sentence
        for name in sorted(topics)
        for paragraph in re.split(r"\n\s*\n", topics[name])
        for sentence in _sentences(paragraph)
    }
    sentences = list(distinct.values())
    random.Random(0).shuffle(sentences)
    held_out = round(len(sentences) * _HELD_OUT_SHARE)
    return sentences[held_out:], sentences[:held_out]


def _sentences(paragraph: str) -> list[str]:
    if _NOT_PROSE.search(paragraph):
        return []
    # Quotes and stars are the manual's markup for code and emphasis.
    prose = " ".join(re.sub(r'["“”*]', "", paragraph).split())
    return [
        sentence
        for sentence in _SENTENCE_END.split(prose)
        if sentence[:1].isupper()
        and sentence[-1] in ".:"
        and sentence.count(" ") >= _FEWEST_WORDS - 1
    ]
