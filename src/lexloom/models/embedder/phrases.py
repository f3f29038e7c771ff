"""Set phrases, and a vector for each from the words around it. The words' own are not changed.

Phrases are the n-grams with a high normalised pointwise mutual information. Their vectors are
à la carte embeddings (Khodak et al. 2018): the sum of a phrase's neighbours, through the linear map
that best takes each word's neighbours to that word's vector.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.bag.fitted import rounded
from lexloom.models.bag.tables import ragged_matrix
from lexloom.models.pretrained import ridge_map
from lexloom.models.text_vectors import TextVectors, unit_rows
from lexloom.runtime.threads import run_tasks, spans
from lexloom.text import privacy
from lexloom.text.corpus import Corpus
from lexloom.text.index import find_all, sequence_keys
from lexloom.text.ngrams import Sequences, count_ngrams, index_ngrams, keys_of

_LEAST_NPMI = 0.4
_MOST_PHRASES = 200_000
_FRAGMENT = 0.7  # An n-gram with this share of its occurrences in one longer phrase is no phrase.
_OCCURRENCES = 200  # About this many of each phrase and word are drawn.
_MAPPED_WORDS = 5000  # The commonest, on which the map is fitted.
_WINDOW = 5
_BLOCK = 2**18


class Phrases(NamedTuple):
    names: list[str]
    table: np.ndarray
    places: np.ndarray  # How many words are commoner than each.

    @classmethod
    def none(cls, dim: int) -> "Phrases":
        return cls([], np.zeros((0, dim), float32), np.zeros(0, np.int64))

    def plus(self, others: "Phrases") -> "Phrases":
        """With those of the others that these lack."""
        own = set(self.names)
        new = [at for at, name in enumerate(others.names) if name not in own]
        table, places = np.r_[self.table, others.table[new]], np.r_[self.places, others.places[new]]
        return Phrases(self.names + [others.names[at] for at in new], table, places)


class Collocations:
    """A corpus's phrases, and how often each word is near each of them and each common word."""

    def __init__(
        self, corpus: Corpus, words: int, longest: int, min_count: int, seed: int, threads: int
    ) -> None:
        ngrams, counts = _set_phrases(corpus, words, longest, min_count, threads)
        mapped = min(words, _MAPPED_WORDS)
        singles = np.pad(np.arange(mapped)[:, None], [(0, 0), (0, longest - 1)], constant_values=-1)
        shares = _OCCURRENCES / np.r_[counts, corpus.counts[:mapped]]
        entries, places, near = _draw(corpus.ids, np.r_[ngrams, singles], shares, seed, threads)
        kept = np.ones(len(shares), bool)
        if not privacy.is_small(corpus.ids, corpus.offsets):
            kept[: len(ngrams)] = _shareable(corpus, len(ngrams), entries, places, near)
        self._ngrams, self._counts = (one[kept[: len(ngrams)]] for one in (ngrams, counts))
        counted, self._corpus, self._words = (near >= 0) & (near < words), corpus, words
        nearby = ragged_matrix(near[counted], np.r_[0, counted.sum(axis=1).cumsum()], words)
        owners = ragged_matrix(entries, np.arange(len(entries) + 1), len(shares))
        self._neighbours = (owners.T.tocsr() @ nearby)[np.flatnonzero(kept)]

    def phrases(self, vectors: TextVectors, rows: np.ndarray) -> Phrases:
        """`rows` has the row in `vectors` of each of the corpus's words."""
        sums = unit_rows(self._neighbours @ vectors.weighted[rows])
        of_phrases, of_words = np.split(sums - sums.mean(axis=0), [len(self._ngrams)])
        targets = vectors.table[rows[: len(of_words)]]
        transform = ridge_map(of_words, targets - (mean := targets.mean(axis=0)))
        words, name = self._corpus.words, vectors.features.tokenizer.phrase
        names = [name([words[word] for word in row if word >= 0]) for row in self._ngrams.tolist()]
        places = (-self._corpus.counts[: self._words]).searchsorted(-self._counts, "right")
        table = unit_rows(of_phrases @ transform + mean)
        return Phrases(names, rounded(table), places)


def _set_phrases(
    corpus: Corpus, words: int, longest: int, min_count: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams whose two sides go together wherever they are cut, commonest first."""
    ones, total = np.ones(len(corpus.offsets) - 1, np.int64), len(corpus.ids)
    lines = Sequences(corpus.ids, corpus.offsets[:-1], corpus.offsets[1:] - 1, ones)
    ngrams, counts = count_ngrams(lines, 2, longest, min_count, threads)
    is_word = np.zeros(len(corpus.words) + 1, bool)
    is_word[:words], is_word[-1] = [word[0].isalnum() for word in corpus.words[:words]], True
    ngrams, counts = (one[is_word[ngrams].all(axis=1)] for one in (ngrams, counts))
    slots, lengths = index_ngrams(ngrams, 2).slots, (ngrams >= 0).sum(axis=1)

    def find(parts: np.ndarray) -> np.ndarray:
        find_all(slots, keys_of(parts), found := np.empty(len(parts), int32))
        return found

    kept, inside = np.ones(len(ngrams), bool), []
    for cut in range(1, longest):
        rows = np.flatnonzero(lengths > cut)
        by_chance = np.ones(len(rows))
        for side in np.hsplit(ngrams[rows], [cut]):
            inside.append((rows, found := find(side)))
            by_chance *= np.where(found < 0, corpus.counts[side[:, 0]], counts[found]) / total
        joint = counts[rows] / total
        kept[rows] &= np.log(joint / by_chance) >= _LEAST_NPMI * -np.log(joint)
    fragments = [
        found[kept[rows] & (found >= 0) & (counts[rows] >= _FRAGMENT * counts[found])]
        for rows, found in inside
    ]
    kept[np.concatenate(fragments)] = False
    order = np.flatnonzero(kept)[np.argsort(-counts[kept], stable=True)][:_MOST_PHRASES]
    return ngrams[order], counts[order]


def _draw(
    ids: np.ndarray, ngrams: np.ndarray, shares: np.ndarray, seed: int, threads: int
) -> list[np.ndarray]:
    """That share of each n-gram's occurrences: its row, its place, and its line's ids around it."""
    slots, steps = index_ngrams(ngrams, 1).slots, np.arange(_WINDOW)

    def draw(task: tuple[int, int, int]) -> tuple[np.ndarray, ...]:
        start, stop, length = task
        places = np.arange(start, min(stop, len(ids) - length))
        keys, found = np.empty(len(places), uint64), np.empty(len(places), int32)
        sequence_keys(ids, places, places + length, keys)
        find_all(slots, keys, found)
        at = np.flatnonzero(found >= 0)
        at = at[np.random.default_rng([seed, *task]).random(len(at)) < shares[found[at]]]
        # The last id ends a line, and so stands in before the first.
        sides = ids.take(
            places[at, None, None] + np.array([-1 - steps, length + steps]), mode="wrap"
        )
        sides[np.logical_or.accumulate(sides < 0, axis=2)] = -1
        return found[at], places[at], sides.reshape(-1, 2 * _WINDOW)

    lengths = range(1, ngrams.shape[1] + 1)
    tasks = [(*span, length) for span in spans(len(ids), _BLOCK) for length in lengths]
    return list(map(np.concatenate, zip(*run_tasks(draw, tasks, threads), strict=True)))


def _shareable(
    corpus: Corpus, phrases: int, entries: np.ndarray, places: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """By the rule for words, with each occurrence as one id between two words on each side."""
    order = np.flatnonzero(entries < phrases)[np.argsort(places[entries < phrases], stable=True)]
    around = np.where(near[order] < 0, -1, near[order] + phrases)
    ids = np.c_[around[:, [1, 0]], entries[order], around[:, _WINDOW : _WINDOW + 2]]
    offsets = ids.shape[1] * places[order].searchsorted(corpus.offsets)
    return privacy.shareable(ids.ravel(), offsets, phrases)
