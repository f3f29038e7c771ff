"""An embedder's settings, worked out from the size and script of its corpus."""

from typing import NamedTuple

import numpy as np

from lexloom.models.bag.defaults import TextShape
from lexloom.text.corpus import Corpus

NOISE_WORDS = 22  # Drawn for each block of centre words. With 8, chance alone moves the vectors.
NOISE_WEIGHT = 5.0  # What they weigh together, beside a word's neighbours: word2vec's `negative`.
SPREAD = 0.05  # Of the vectors at the start. Much less, and the first epoch is spent growing them.
# Fewer words than this give no vectors at all, and fewer than the second only rough ones.
FEWEST_TOKENS, ROUGH_TOKENS = 50, 20_000
TOKENS_PER_WORD = 20  # A run with time for fewer tokens than this for each word learns nothing.
SECONDS_PER_NUMBER = 3e-7  # A slow core's time for postprocessing, after the last epoch.

_COMMON_SHARE = 1e-4  # Words commoner than this are subsampled, as in word2vec.
_COMMON_COUNT = 30  # In a few pages, every word has that share.
_FREQUENT_COUNT = 25  # A word that comes more often than this in an epoch takes smaller steps.
# Past this, `min_count` rises. Or names and typos, which subwords serve, would fill the model.
_MANY_TOKENS = 25e6


class EmbedderSettings(NamedTuple):
    min_count: int
    epochs: int
    phrases: bool
    max_vocab: int = 1_000_000
    dim: int = 100
    window: int = 5
    learning_rate: float = 0.08
    subwords: bool = True


def for_corpus(shape: TextShape, tokens: int) -> EmbedderSettings:
    """A small corpus keeps rarer words, and gets more passes to make the most of them."""
    fewest = 1 if tokens < 20_000 else 2 if tokens < 2e5 else 3 if tokens < 2e6 else 5
    return EmbedderSettings(
        min_count=round(fewest * max(tokens / _MANY_TOKENS, 1) ** 0.5),
        epochs=int(np.clip(round(430 / tokens**0.26), 1, 60)),
        phrases=shape.unspaced > 0.5,  # There a token is a character, and a word is a phrase.
    )


def phrase_limits(shape: TextShape, min_count: int) -> tuple[int, int]:
    """The most tokens in a phrase, and the fewest occurrences that give it a fair vector."""
    return 4 if shape.unspaced > 0.5 else 3, max(2 * min_count, 5)


def keep_probabilities(counts: np.ndarray) -> np.ndarray:
    """How likely each occurrence of a word is to be trained on, in any one epoch."""
    ratio = max(_COMMON_SHARE * counts.sum(), _COMMON_COUNT) / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)


def word_rates(kept_counts: np.ndarray) -> np.ndarray:
    """Each word's part of the learning rate. Many small steps leave less noise than large ones."""
    return ((1 + kept_counts / _FREQUENT_COUNT) ** -0.5).astype(np.float32)


def subword_lengths(corpus: Corpus) -> tuple[int, int]:
    """In characters, counting a word's edges. Each character of Hangul is a whole syllable."""
    hangul = ["가" <= word[0] <= "힣" for word in corpus.words[:1000]]
    return (1, 3) if np.average(hangul, weights=corpus.counts[:1000]) > 1 / 3 else (3, 5)
