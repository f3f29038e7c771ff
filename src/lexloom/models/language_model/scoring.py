"""Log probabilities of text under a language model, and the totals that evaluation reports."""

import math
from dataclasses import dataclass

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.language_model.lexicon import Examples, Lexicon
from lexloom.models.language_model.network import Network
from lexloom.models.language_model.probabilities import score_targets

_LARGEST_POWER = 700.0  # Past this, exp overflows.


@dataclass(frozen=True)
class LanguageModelScores:
    tokens: int
    oov: int
    cross_entropy: float  # Nats a token.
    perplexity: float
    perplexity_without_oov: float
    accuracy: float


def log_probabilities(
    network: Network, lexicon: Lexicon, examples: Examples, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each target's log probability, 0 if it is skipped, and whether it was the best guess."""
    scores, best = score_targets(network, examples.windows, threads)
    scores[examples.unseen] += lexicon.log_share_of_unknown
    scored = examples.windows.targets >= 0
    return np.where(scored, scores, 0), best & scored & ~examples.unseen


def perplexities(
    network: Network, lexicon: Lexicon, examples: Examples, threads: int | None
) -> np.ndarray:
    """One value a line: infinity for a line in which nothing can be scored."""
    scores, _ = log_probabilities(network, lexicon, examples, threads)
    starts = examples.offsets[:-1]
    tokens = np.add.reduceat(examples.windows.targets >= 0, starts, dtype=np.int64)
    entropy = -np.add.reduceat(scores, starts) / np.maximum(tokens, 1)
    return np.where(tokens, np.exp(np.minimum(entropy, _LARGEST_POWER)), np.inf)


@dataclass
class Totals:
    tokens: int = 0
    oov: int = 0
    known: int = 0
    correct: int = 0
    loss: float = 0.0
    known_loss: float = 0.0

    def add(
        self, network: Network, lexicon: Lexicon, examples: Examples, threads: int | None
    ) -> None:
        scores, best = log_probabilities(network, lexicon, examples, threads)
        scored = examples.windows.targets >= 0
        self.tokens += int(scored.sum())
        self.oov += int(examples.unknown.sum())
        self.known += int((scored & ~examples.unknown).sum())
        self.correct += int(best.sum())
        self.loss -= float(scores.sum())
        self.known_loss -= float(scores[~examples.unknown].sum())

    def scores(self) -> LanguageModelScores:
        if not self.tokens:
            cause = "the model knows none of its words" if self.oov else "it is empty"
            raise LexloomError(f"There is nothing to evaluate in this data: {cause}.")
        entropy = self.loss / self.tokens
        return LanguageModelScores(
            tokens=self.tokens,
            oov=self.oov,
            cross_entropy=entropy,
            perplexity=math.exp(min(entropy, _LARGEST_POWER)),
            perplexity_without_oov=math.exp(
                min(self.known_loss / max(self.known, 1), _LARGEST_POWER)
            ),
            accuracy=self.correct / self.tokens,
        )
