"""Counted n-grams, interpolated with the network, which is poor at fixed phrases.

A context that training saw gives each word that followed it a share of the probability. The rest
backs off to the next shorter context, and in the end to the network, so the whole sums to 1.
V: words, B: examples, L: lengths of context, C: word classes.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64

from lexloom.models.language_model import defaults
from lexloom.models.language_model.windows import Windows
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.threads import spans
from lexloom.storage.model_file import ModelFile
from lexloom.text import privacy

# Longer n-grams are kept only if they recur. Otherwise they would spell out the training text.
_LONGEST_SEEN_ONCE = 3
_MOST_PER_LENGTH = 1_000_000
_CHUNKS = 100  # A long text is sampled in this many evenly spaced chunks.
_FIXED_ONE = 2**20  # Shares are stored in fixed point, which compresses well.
_NONE = -1


def _share(count: np.ndarray, of_context: np.ndarray) -> np.ndarray:
    """Absolute discounting, scaled down for common contexts, which the network learns well."""
    return (count - 0.8) / ((of_context + 2) * of_context**0.4)


class Ngrams(NamedTuple):
    """A trie. Its first V nodes are the words, and every other is its parent and one more word."""

    lengths: int  # L. With none, the network has all the probability.
    starts: np.ndarray  # Node i has the children `starts[i]` to `starts[i + 1]`, sorted by word.
    words: np.ndarray
    shares: np.ndarray  # Of the probability after the parent, in fixed point.
    backoff: np.ndarray  # 1 less the shares of a node's children.
    shareable: np.ndarray  # For each node, whether enough texts hold it for it to be suggested.

    @classmethod
    def of(
        cls, longest: int, words: int, keys: np.ndarray, shares: np.ndarray, shareable: np.ndarray
    ) -> "Ngrams":
        """From the sorted keys, parent * V + word, of the nodes after the first V."""
        (parents, last), nodes, single = np.divmod(keys, words), words + len(keys), np.arange(words)
        starts = words + np.r_[0, np.bincount(parents, minlength=nodes).cumsum()]
        arrays = starts, np.r_[single, last], np.r_[0 * single, shares]
        starts, last, shares = (values.astype(int32) for values in arrays)
        trie = cls(longest - 1, starts, last, shares, np.empty(nodes), np.r_[single < 0, shareable])
        fill_backoff(trie)
        return trie

    def arrays(self) -> dict[str, np.ndarray]:
        words = int(self.starts[0])
        parents = np.repeat(np.arange(len(self.words)), np.diff(self.starts))
        gaps = np.diff(parents * words + self.words[words:], prepend=-1)
        bits = np.packbits(self.shareable[words:])
        arrays = {"ngram_gaps": gaps, "ngram_shares": self.shares[words:], "shareable_ngrams": bits}
        return arrays if self.lengths else {}


@kernel
def fill_backoff(ngrams: Ngrams) -> None:
    for node in range(len(ngrams.backoff)):
        total = 0
        for child in range(ngrams.starts[node], ngrams.starts[node + 1]):
            total += ngrams.shares[child]
        ngrams.backoff[node] = 1 - total / _FIXED_ONE


def count_ngrams(text: Windows, words: int, longest: int) -> Ngrams:
    chunks = spans(text.size, -(-text.size // _CHUNKS))
    most = defaults.MOST_COUNTED_TOKENS // len(chunks)
    ids = np.concatenate([text.targets[start:stop][:most] for start, stop in chunks])
    contexts, nodes = np.r_[text.line_end, ids[:-1]].astype(int64), words
    all_keys, all_shares = [np.zeros(0, int64)], [np.zeros(0, int32)]
    all_shareable, line_starts = [np.zeros(0, np.bool_)], np.flatnonzero(contexts == text.line_end)
    for length in range(2, longest + 1):
        at = np.flatnonzero(contexts != _NONE)
        keys, numbers, counts = np.unique(
            contexts[at] * words + ids[at], return_inverse=True, return_counts=True
        )
        kept = counts > (length > _LONGEST_SEEN_ONCE)
        if len(keys) > _MOST_PER_LENGTH:
            kept &= counts > np.sort(counts)[-_MOST_PER_LENGTH - 1]
        shares = _share(counts[kept], np.bincount(contexts[at])[keys[kept] // words])
        all_keys.append(keys[kept])
        all_shares.append((shares * _FIXED_ONE).astype(int32))
        all_shareable.append(_shareable(numbers, counts, at.searchsorted(line_starts))[kept])
        # Each n-gram that is kept is the next word's context, unless it ends a line.
        found = np.where(kept, nodes + kept.cumsum() - 1, _NONE)[numbers]
        contexts, nodes = np.full(len(ids) + 1, _NONE), nodes + len(shares)
        contexts[at + 1] = np.where(ids[at] == text.line_end, _NONE, found)
        contexts = contexts[:-1]
    keys, shares = np.concatenate(all_keys), np.concatenate(all_shares)
    return Ngrams.of(longest, words, keys, shares, np.concatenate(all_shareable))


def _shareable(numbers: np.ndarray, counts: np.ndarray, line_starts: np.ndarray) -> np.ndarray:
    """For each distinct n-gram. Rare ones are renumbered last, so that they take no memory."""
    shareable = counts >= privacy.FEWEST_TEXTS
    ids = np.where(shareable, shareable.cumsum() - 1, len(counts) + np.arange(len(counts)))
    common, offsets = np.flatnonzero(shareable), np.r_[line_starts, len(numbers)]
    shareable[common] = privacy.shareable(ids.astype(int32)[numbers], offsets, len(common))
    return shareable


def read_ngrams(file: ModelFile, words: int, longest: int) -> Ngrams:
    gaps, shares = np.zeros(0, int64), np.zeros(0, int32)
    if longest > 1:
        gaps = file.array("ngram_gaps", int64, None)
        shares = file.array("ngram_shares", int32, len(gaps))
    beyond = gaps.sum(dtype=float) > (words + len(gaps)) * words
    if beyond or (gaps < 1).any() or (shares < 0).any():
        raise ValueError("its n-grams are out of range")
    shareable = np.ones(len(gaps), np.bool_)
    if "shareable_ngrams" in file.stored:
        shareable = file.bits("shareable_ngrams", len(gaps))
    ngrams = Ngrams.of(longest, words, gaps.cumsum() - 1, shares, shareable)
    if ngrams.backoff.min() <= 0:
        raise ValueError("its n-grams leave a context no probability")
    return ngrams


class NgramMixture(NamedTuple):
    """For B examples: p(word) = its share from the n-grams + backoff * the network's p(word)."""

    of_target: np.ndarray
    backoff: np.ndarray
    contexts: np.ndarray  # (B, L): nodes, shortest first.
    weights: np.ndarray  # (B, L): the product of the longer contexts' backoffs.

    @classmethod
    def room_for(cls, size: int, lengths: int) -> "NgramMixture":
        shape = size, lengths
        return cls(np.empty(size), np.empty(size), np.empty(shape, int32), np.empty(shape))

    @classmethod
    def of(cls, ngrams: Ngrams, text: Windows, start: int, stop: int) -> "NgramMixture":
        earliest = max(start - ngrams.lengths, 0)
        mixture = cls.room_for(stop - earliest, ngrams.lengths)
        mix(ngrams, text.targets[earliest:stop], text.line_end, mixture)
        return cls._make(values[start - earliest :] for values in mixture)

    def mixed(self, scores: np.ndarray) -> np.ndarray:
        """The targets' log probabilities, from the network's."""
        if not self.contexts.size:
            return scores
        return np.log(self.of_target + self.backoff * np.exp(np.maximum(scores, -600, dtype=float)))


@inline
def _child(ngrams: Ngrams, node: int, word: int) -> int:
    low, high = int64(ngrams.starts[node]), int64(ngrams.starts[node + 1])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if ngrams.words[middle] <= word else (low, middle)
    return int(low) if low < high and ngrams.words[low] == word else _NONE


@kernel
def mix(ngrams: Ngrams, ids: np.ndarray, line_end: int, out: NgramMixture) -> None:
    for at in range(len(ids)):
        out.of_target[at], out.backoff[at] = 0, 1
        for length in range(ngrams.lengths):
            out.contexts[at, length] = _NONE
    for at in range(len(ids) if ngrams.lengths else 0):
        out.contexts[at, 0] = ids[at - 1] if at else line_end
        for length in range(ngrams.lengths - 1, -1, -1):
            context, out.weights[at, length] = out.contexts[at, length], out.backoff[at]
            if context == _NONE:
                continue
            node = _child(ngrams, context, ids[at])
            if node != _NONE:
                out.of_target[at] += out.backoff[at] * ngrams.shares[node] / _FIXED_ONE
            out.backoff[at] *= ngrams.backoff[context]
            if ids[at] != line_end and at + 1 < len(ids) and length + 1 < ngrams.lengths:
                out.contexts[at + 1, length + 1] = node


@kernel
def add_shares(
    ngrams: Ngrams, mixture: NgramMixture, example: int, rare: bool, probabilities: np.ndarray
) -> None:
    """Add each word's share to probabilities (V): from shareable n-grams, and `rare` ones too."""
    for length, context in enumerate(mixture.contexts[example]):
        if context != _NONE:
            weight = mixture.weights[example, length] / _FIXED_ONE
            for node in range(ngrams.starts[context], ngrams.starts[context + 1]):
                share = ngrams.shares[node] * (rare | ngrams.shareable[node])
                probabilities[ngrams.words[node]] += weight * share


def shares_above(
    ngrams: Ngrams,
    mixture: NgramMixture,
    examples: np.ndarray,
    cutoffs: np.ndarray,
    classes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, word and share wherever a word's share passes its class's cutoff (examples, C)."""
    contexts = mixture.contexts[examples]
    room = (ngrams.starts[contexts + 1] - ngrams.starts[contexts])[contexts != _NONE].sum()
    rows, words, shares = np.empty(room, int32), np.empty(room, int32), np.empty(room)
    scratch = np.zeros(len(classes))
    size = _find_above(ngrams, mixture, examples, cutoffs, classes, scratch, (rows, words, shares))
    return rows[:size], words[:size], shares[:size]


@kernel
def _find_above(
    ngrams: Ngrams,
    mixture: NgramMixture,
    examples: np.ndarray,
    cutoffs: np.ndarray,
    classes: np.ndarray,
    scratch: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    (rows, words, shares), size = out, 0
    for row, example in enumerate(examples):
        add_shares(ngrams, mixture, example, True, scratch)
        for context in mixture.contexts[example]:
            if context != _NONE:
                for word in ngrams.words[ngrams.starts[context] : ngrams.starts[context + 1]]:
                    if scratch[word] > max(cutoffs[row, classes[word]], 0):
                        rows[size], words[size], shares[size] = row, word, scratch[word]
                        size += 1
                    scratch[word] = 0
    return size
