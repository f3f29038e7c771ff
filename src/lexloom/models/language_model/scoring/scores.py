"""Perplexities of texts under a language model, and the totals that evaluation reports."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.language_model.lexicon import EncodedTexts
from lexloom.models.language_model.scoring.probabilities import Scorer

LARGEST_POWER = 700.0  # Past this, exp overflows.


@dataclass(frozen=True)
class LanguageModelScores:
    tokens: int
    oov: int
    cross_entropy: float  # Nats a token.
    perplexity: float
    perplexity_without_oov: float
    accuracy: float


def perplexities(scorer: Scorer, texts: EncodedTexts, threads: int | None) -> np.ndarray:
    """One value a text: infinity for one in which nothing can be scored."""
    scores = scorer.log_probabilities(texts, threads)
    tokens = texts.sums(texts.windows.targets >= 0)
    entropy = -texts.sums(scores) / np.maximum(tokens, 1)
    return np.where(tokens, np.exp(np.minimum(entropy, LARGEST_POWER)), np.inf)


def evaluate(
    scorer: Scorer, parts: Iterable[EncodedTexts], threads: int | None
) -> LanguageModelScores:
    counts, losses = np.zeros(4, np.int64), np.zeros(2)
    for texts in parts:
        hits, scored = np.empty(texts.windows.size, np.bool_), texts.windows.targets >= 0
        scores = scorer.log_probabilities(texts, threads, hits)
        best = hits & scored & ~texts.unseen
        counts += np.sum([scored, texts.unknown, scored & ~texts.unknown, best], axis=1)
        losses -= scores.sum(), scores[~texts.unknown].sum()
    tokens, oov, known, correct = counts.tolist()
    if not tokens:
        cause = "the model knows none of its words" if oov else "it is empty"
        raise LexloomError(f"There is nothing to evaluate in this data: {cause}.")
    entropies = losses / [tokens, max(known, 1)]
    with_oov, without = np.exp(np.minimum(entropies, LARGEST_POWER)).tolist()
    return LanguageModelScores(
        tokens, oov, float(entropies[0]), with_oov, without, correct / tokens
    )


def unigram_entropy(counts: np.ndarray, texts: EncodedTexts) -> float:
    """The cross-entropy of a model that knows only how often each word occurs."""
    targets, smoothed = texts.windows.targets, counts + 0.5
    scores = np.log(smoothed / smoothed.sum())[targets] + texts.unseen * texts.log_share
    return -float(scores.mean())
