"""Small, seeded training data."""

import os
import random

# Raise the property tests' and fuzzers' effort with LEXLOOM_FUZZ=50 for a long run.
SCALE = int(os.environ.get("LEXLOOM_FUZZ", "1"))

BASE = ["red apple", "blue sky"] * 20, ["a", "b"] * 20
PHRASES = (
    [
        *("well done", "good work", "great effort", "nice work", "excellent"),
        *("weak", "poor effort", "not good", "poor work", "could have done better"),
    ],
    ["positive"] * 5 + ["negative"] * 5,
)
CLASSIC_CLASSIFIER = {
    "dim": 8,
    "ngrams": 1,
    "subwords": False,
    "pooling": "sum",
    "max_tokens": 4,
    "dropout": 0,
}
CLASSIC_LANGUAGE_MODEL = {"context": 3, "dim": 16, "hidden": 128, "tied": False, "memory": 0}

TOPICS = {
    "food": ["bread", "cheese", "soup", "apple", "butter", "noodles"],
    "sport": ["goal", "racket", "match", "referee", "sprint", "league"],
    "weather": ["rain", "cloud", "frost", "thunder", "breeze", "drizzle"],
}
_FILLERS = ["the", "a", "some", "today", "very", "about", "and", "we", "like", "that"]


def topics(count, seed=0, labels=3):
    """Texts in which two words give the label away."""
    chance = random.Random(seed)
    names = [list(TOPICS)[index % labels] for index in range(count)]
    return [_text(chance, [name]) for name in names], names


def tagged(count, seed=0):
    """Texts with one or two labels each."""
    chance = random.Random(seed)
    names = [sorted(chance.sample(list(TOPICS), chance.randint(1, 2))) for _ in range(count)]
    return [_text(chance, some) for some in names], names


def rated(count, seed=0, noise=0.3):
    """Scores around 3, which food raises and weather lowers."""
    chance, (texts, names) = random.Random(seed), topics(count, seed)
    return texts, [4 - list(TOPICS).index(name) + chance.gauss(0, noise) for name in names]


def _text(chance, names):
    words = [word for name in names for word in chance.sample(TOPICS[name], 2)]
    words += chance.sample(_FILLERS, 3)
    return " ".join(chance.sample(words, len(words)))


def sentences(count, seed=0):
    """Lines of a tiny grammar, in which "city of new" always leads to "york"."""
    chance = random.Random(seed)
    parts = (
        ["he", "she", "the cat", "my friend", "a teacher"],
        ["may", "might", "will", "could"],
        ["see", "find", "sell", "paint"],
        ["two", "three", "four", "five"],
        ["houses", "horses", "boats", "books"],
        [".", "today .", "in the city of new york ."],
    )
    return [" ".join(map(chance.choice, parts)) for _ in range(count)]
