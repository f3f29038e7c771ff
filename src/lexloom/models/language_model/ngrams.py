"""Counted n-grams, which recall the set phrases that a small network blurs.

A context that training saw gives each word that followed it a share of the probability. The rest
goes to the next shorter context, and in the end to the network, so the whole still sums to 1.
V: words, B: examples.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64

from lexloom.models.language_model import defaults
from lexloom.models.language_model.windows import Windows
from lexloom.runtime.threads import spans
from lexloom.storage.model_file import ModelFile

# Longer n-grams are kept only if they recur. Otherwise they would spell out the training text.
_LONGEST_SEEN_ONCE = 3
_MOST_OF_A_LENGTH = 1_000_000
_STRETCHES = 100
_WHOLE = 2**20  # A share is a whole number of such parts, which compresses well.


def _share(count: np.ndarray, of_context: np.ndarray) -> np.ndarray:
    """The commoner a context, the better the network knows it. Tuned on validation text."""
    return (count - 0.8) / ((of_context + 2) * of_context**0.4)


class Level:
    """The n-grams of one length, by their sorted keys: context * V + word.

    A context is a word's id or, from trigrams on, a place in the level below. -1 is none.
    """

    def __init__(self, keys: np.ndarray, parts: np.ndarray, contexts: int, words: int) -> None:
        self.keys, self.parts, self._words = keys, parts, words
        self._starts = keys.searchsorted(np.arange(contexts + 2) * words)
        self.shares = np.append(parts / _WHOLE, 0)
        self.rest = 1 - np.bincount(keys // words, self.shares[:-1], contexts + 1)

    def find(self, contexts: np.ndarray, words: np.ndarray) -> np.ndarray:
        places, known = np.full(len(words), -1), np.flatnonzero(contexts >= 0)
        if len(self.keys):
            keys = contexts[known] * self._words + words[known]
            found = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
            places[known] = np.where(self.keys[found] == keys, found, -1)
        return places

    def following(self, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each n-gram that has one of these contexts: which one, and its own place."""
        starts = self._starts[contexts]
        sizes = np.where(contexts >= 0, self._starts[contexts + 1] - starts, 0)
        owners = np.repeat(np.arange(len(contexts)), sizes)
        return owners, np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]


class Recall(NamedTuple):
    """For B examples: p(word) = its recalled share + rest * the network's p(word)."""

    of_target: np.ndarray
    rest: np.ndarray
    levels: list[tuple[Level, np.ndarray, np.ndarray]]  # With each example's context and weight.

    def mixed(self, scores: np.ndarray) -> np.ndarray:
        """The targets' log probabilities, from the network's."""
        if not self.levels:
            return scores
        return np.log(self.of_target + self.rest * np.exp(np.maximum(scores, -600, dtype=float)))

    def shares(self, examples: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every word that is recalled for these examples: the example, the word and its share."""
        pairs, shares = [np.zeros(0, int64)], [np.zeros(0)]
        for level, contexts, weights in self.levels:
            owners, places = level.following(contexts[examples])
            pairs.append(examples[owners].astype(int64) * words + level.keys[places] % words)
            shares.append(level.shares[places] * weights[examples[owners]])
        distinct, numbers = np.unique(np.concatenate(pairs), return_inverse=True)
        example, word = np.divmod(distinct, words)
        return example.astype(int32), word, np.bincount(numbers, np.concatenate(shares))


class Ngrams:
    """The levels from bigrams up. With none, the network has all the probability."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = levels

    @classmethod
    def count(cls, text: Windows, words: int, longest: int) -> "Ngrams":
        """Of a long text, evenly spaced stretches are counted."""
        stretches = spans(text.size, -(-text.size // _STRETCHES))
        most = defaults.MOST_COUNTED_TOKENS // len(stretches)
        ids = np.concatenate([text.targets[start:stop][:most] for start, stop in stretches])
        levels, size, contexts = [], words, np.r_[text.line_end, ids[:-1]].astype(int64)
        for length in range(2, longest + 1):
            known = contexts >= 0
            keys, counts = np.unique(contexts[known] * words + ids[known], return_counts=True)
            least = 1 + (length > _LONGEST_SEEN_ONCE)
            if len(keys) > _MOST_OF_A_LENGTH:
                least = max(least, np.sort(counts)[-_MOST_OF_A_LENGTH - 1] + 1)
            keys, counts = keys[counts >= least], counts[counts >= least]
            shares = _share(counts, np.bincount(contexts[known])[keys // words])
            levels.append(Level(keys, (shares * _WHOLE).astype(int32), size, words))
            size, contexts = (
                len(keys),
                _extended(levels[-1].find(contexts, ids), ids, text.line_end),
            )
        return cls(levels)

    def recall(self, text: Windows, start: int, stop: int) -> Recall:
        earliest = max(start - len(self.levels), 0)
        ids, found = text.targets[earliest:stop], []
        contexts = np.r_[text.line_end, ids[:-1]].astype(int64)
        for level in self.levels:
            places = level.find(contexts, ids)
            found.append((level, contexts[start - earliest :], places[start - earliest :]))
            contexts = _extended(places, ids, text.line_end)
        of_target, rest, levels = np.zeros(stop - start), np.ones(stop - start), []
        for level, contexts, places in reversed(found):
            levels.append((level, contexts, rest))
            of_target, rest = of_target + rest * level.shares[places], rest * level.rest[contexts]
        return Recall(of_target, rest, levels)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {}
        for length, level in enumerate(self.levels, 2):
            arrays[f"{length}gram_gaps"] = np.diff(level.keys, prepend=-1)
            arrays[f"{length}gram_shares"] = level.parts
        return arrays

    @classmethod
    def restore(cls, file: ModelFile, words: int, longest: int) -> "Ngrams":
        levels, size = [], words
        for length in range(2, longest + 1):
            gaps = file.array(f"{length}gram_gaps", int64, None)
            parts = file.array(f"{length}gram_shares", int32, len(gaps))
            if (gaps < 1).any() or gaps.sum(dtype=float) > size * words or (parts < 0).any():
                raise ValueError(f"its {length}-grams are out of range")
            levels.append(Level(gaps.cumsum() - 1, parts, size, words))
            if levels[-1].rest.min() <= 0:
                raise ValueError(f"its {length}-grams leave a context no probability")
            size = len(gaps)
        return cls(levels)


def _extended(places: np.ndarray, ids: np.ndarray, line_end: int) -> np.ndarray:
    """Each n-gram is the next word's context, unless it ends a line."""
    return np.r_[-1, np.where(ids == line_end, -1, places)[:-1]]
