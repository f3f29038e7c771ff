"""A classifier's settings, worked out from the shape of its data."""

from typing import Any, NamedTuple

import numpy as np

from lexloom.text.corpus import Corpus
from lexloom.text.tokenizer import stands_alone

IDF_POWER = 0.5
MISSING_WEIGHT = 0.5  # Beside a word seen once. Unknown features thin out the known ones' say.
MARGIN = 8.0  # Up to 14 does as well; with none, skewed labels lose a point.
GAIN = 0.4  # Turns logits learned with that margin into probabilities, when none are held out.
NEGLIGIBLE_GRADIENT = 0.02  # Skipping smaller ones saves most updates and costs no accuracy.
SLOW_OUTPUT = 0.01  # Every text moves the output layer and the bias, so each moves them little.
WIDEST_EVIDENCE = 4096  # With more labels than this, a narrower table and an output layer.
# Held-out texts are learned at this multiple of their share of the usual rate. Any faster, and
# they would unsettle what far more texts have agreed on.
CATCH_UP = 6


class Shape(NamedTuple):
    texts: int
    tokens: int
    units: int
    unspaced: float  # Share of tokens that are one character of a script written without spaces.
    syllabic: float  # Share of tokens in Hangul, each character of which is a whole syllable.

    @classmethod
    def of(cls, corpus: Corpus, units: int) -> "Shape":
        common = slice(1000)
        words, counts = corpus.words[common], corpus.counts[common]
        first = np.array([ord(word[0]) for word in words])
        letters = np.array([word[0].isalpha() for word in words])
        total = max(counts[letters].sum(), 1)
        unspaced = counts[letters & stands_alone(first)].sum() / total
        syllabic = counts[(first >= 0xAC00) & (first <= 0xD7A3)].sum() / total
        return cls(
            len(corpus.offsets) - 1, len(corpus.ids), units, float(unspaced), float(syllabic)
        )


def for_features(shape: Shape) -> dict[str, Any]:
    long_texts = shape.tokens > 150 * shape.texts
    return {
        "ngrams": 3 if shape.unspaced > 0.5 else 2,
        "subwords": shape.unspaced < 0.8 and not (long_texts and shape.tokens > 10**6),
        "min_count": 2 if shape.tokens > 300_000 else 1,
    }


def subword_lengths(shape: Shape) -> tuple[int, int]:
    if shape.syllabic > 0.5:
        return 1, 3
    return (3, 4) if shape.tokens > 50 * shape.texts else (2, 4)


def unevenness(shape: Shape) -> tuple[float, float]:
    """How much more a feature that names a label weighs, and how many texts' worth of the usual
    label frequencies its counts start from. One text in two has either of two labels by chance.
    """
    return (8.0, 2.0) if shape.units == 1 else (20.0, 0.4)


def phrase_weight(shape: Shape) -> float:
    """Many labels are usually topics, which single words give away. Few hang more on wording."""
    return 0.9 if shape.units < 10 else 0.7


def subword_weight(shape: Shape) -> float:
    """Subwords count for more where most words are rare: in little text, or with many endings."""
    return 0.6 if shape.tokens < 30_000 or shape.syllabic > 0.5 else 0.35


def pretrained_rate(shape: Shape) -> float:
    """The fewer the texts, the more is learned through pretrained vectors and not word by word."""
    return min(2.0, 400 / shape.texts)


def max_rows(shape: Shape, width: int) -> int:
    """Bounds the file at a few megabytes with few labels, and at about 30 with many."""
    return max(min(600_000, 2**24 // width), 20_000, shape.tokens // (10 * width))


def valid_fraction(shape: Shape) -> float:
    """Enough texts to calibrate the probabilities on. They are learned from at the end."""
    if shape.texts < 200:
        return 0.0
    return round(min(0.1, max(500, min(shape.texts / 60, 3000)) / shape.texts), 8)


def for_training(options: dict[str, Any], shape: Shape) -> dict[str, Any]:
    epochs = int(np.clip(round(1000 / shape.texts**0.5), 4, 10))
    common = {"weight_decay": 0.0, "dropout": 0.15 if options["pooling"] == "weighted" else 0.0}
    if options["optimizer"] == "auto":
        return common | {"batch_size": 1, "learning_rate": 30 / epochs, "epochs": epochs}
    # These start slower, so small data needs more passes.
    epochs = int(np.clip(round(1000 / shape.texts**0.5), 4, 200))
    if options["optimizer"] == "adamw":
        return common | {"batch_size": 32, "learning_rate": 0.01, "epochs": epochs}
    rate = 0.01 if options["pooling"] == "sum" else 0.1
    return common | {"batch_size": 1, "learning_rate": rate, "epochs": epochs}
