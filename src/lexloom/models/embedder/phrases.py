"""Set phrases, and a vector for each from the words around it. The words' own are not changed.

Phrases are the n-grams with a high normalised pointwise mutual information. Their vectors are
à la carte embeddings (Khodak et al. 2018): the sum of a phrase's neighbours, through the linear map
that best takes each word's neighbours to that word's vector.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.bag.fitted import rounded
from lexloom.models.pretrained import ridge_map
from lexloom.models.text_vectors import TextVectors, unit_rows
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.spill import Spool, blocks
from lexloom.runtime.threads import iter_tasks, spans
from lexloom.runtime.vector import ONE, add_scaled
from lexloom.text import privacy
from lexloom.text.corpus import Corpus
from lexloom.text.index import find_all, sequence_keys
from lexloom.text.ngrams import Sequences, count_ngrams, index_ngrams, keys_of

_LEAST_NPMI = 0.4
_MOST_PHRASES, _MOST_CANDIDATES = 200_000, 2**20  # The latter of each length.
_FRAGMENT = 0.7  # An n-gram with this share of its occurrences in one longer phrase is no phrase.
_OCCURRENCES = 200  # About this many of each phrase and word are drawn.
_MAPPED_WORDS = 5000  # The commonest, on which the map is fitted.
_WINDOW = 5
_ROW = 2 * _WINDOW + 1
_BLOCK = 2**18


class Phrases(NamedTuple):
    names: list[str]
    table: np.ndarray
    places: np.ndarray  # How many words are commoner than each.

    @classmethod
    def none(cls, dim: int) -> "Phrases":
        return cls([], np.zeros((0, dim), float32), np.zeros(0, np.int64))

    def without(self, names: set[str]) -> "Phrases":
        kept = [at for at, name in enumerate(self.names) if name not in names]
        return Phrases([self.names[at] for at in kept], self.table[kept], self.places[kept])

    def plus(self, others: "Phrases") -> "Phrases":
        """With those of the others that these lack."""
        names, table, places = others.without(set(self.names))
        return Phrases(self.names + names, np.r_[self.table, table], np.r_[self.places, places])


class Collocations:
    """A corpus's phrases, and a sample of the words around each of them and each common word."""

    def __init__(
        self, corpus: Corpus, words: int, longest: int, min_count: int, seed: int, threads: int
    ) -> None:
        ngrams, counts = _set_phrases(corpus, words, longest, min_count, threads)
        mapped = min(words, _MAPPED_WORDS)
        singles = np.pad(np.arange(mapped)[:, None], [(0, 0), (0, longest - 1)], constant_values=-1)
        shares = _OCCURRENCES / np.r_[counts, corpus.counts[:mapped]]
        self._drawn, offsets = _draw(corpus, np.r_[ngrams, singles], shares, seed, threads)
        self._kept = np.ones(len(shares), bool)
        if not privacy.is_small(corpus.ids, corpus.offsets):
            self._kept[: len(ngrams)] = privacy.shareable(self._drawn, offsets, len(ngrams))
        ngrams, counts = (one[self._kept[: len(ngrams)]] for one in (ngrams, counts))
        spelled = ([corpus.words[word] for word in row if word >= 0] for row in ngrams.tolist())
        self._names = list(map(corpus.tokenizer.phrase, spelled))
        self._places = (-corpus.counts[:words]).searchsorted(-counts, "right")

    def phrases(self, vectors: TextVectors, rows: np.ndarray) -> Phrases:
        """`rows` has the row in `vectors` of each of the corpus's words."""
        table = TextVectors(vectors.features, vectors.table).weighted[rows]  # Without subwords.
        sums = np.zeros((len(self._kept), table.shape[1]), float32)
        for block in blocks(self._drawn.reshape(-1, _ROW)):
            _add_neighbours(block, table, sums)
        sums = unit_rows(sums[self._kept])
        of_phrases, of_words = np.split(sums - sums.mean(axis=0), [len(self._names)])
        targets = vectors.table[rows[: len(of_words)]]
        transform = ridge_map(of_words, targets - (mean := targets.mean(axis=0)))
        table = unit_rows(of_phrases @ transform + mean)
        return Phrases(self._names, rounded(table), self._places)


def _set_phrases(
    corpus: Corpus, words: int, longest: int, min_count: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams whose two sides go together wherever they are cut, commonest first."""
    lines, total = Sequences(corpus.ids, corpus.offsets, -1), len(corpus.ids)
    ngrams, counts = count_ngrams(lines, 2, longest, min_count, threads, _MOST_CANDIDATES)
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
    corpus: Corpus, ngrams: np.ndarray, shares: np.ndarray, seed: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """That share of each n-gram's occurrences, with the offsets of the lines that have any.

    Each is the n-gram's row between the words on either side, whose ids count on from the last
    row. Past its line's ends they are -1. So `privacy` can read them as it reads a text.
    """
    ids, slots, steps = corpus.ids, index_ngrams(ngrams, 1).slots, np.arange(_WINDOW)

    def draw(start: int, stop: int, length: int) -> np.ndarray:
        """Rows that start with the place in the corpus."""
        places = np.arange(start, min(stop, len(ids) - length))
        keys, found = np.empty(len(places), uint64), np.empty(len(places), int32)
        sequence_keys(ids, places, places + length, keys)
        find_all(slots, keys, found)
        at, random = np.flatnonzero(found >= 0), np.random.default_rng([seed, start, stop, length])
        at = at[random.random(len(at)) < shares[found[at]]]
        # The last id ends a line, and so stands in before the first.
        around = places[at, None, None] + np.array([-1 - steps, length + steps])
        sides = ids.take(around, mode="wrap")
        sides = np.where(np.logical_or.accumulate(sides < 0, axis=2), -1, sides + len(ngrams))
        return np.c_[places[at], sides[:, 0, ::-1], found[at], sides[:, 1]]

    def in_order(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.vstack([draw(*span, length + 1) for length in range(ngrams.shape[1])])
        rows = rows[np.argsort(rows[:, 0], stable=True)]
        starts = corpus.offsets[slice(*corpus.offsets.searchsorted(span))]
        return rows[:, 1:].astype(int32), _ROW * np.unique(rows[:, 0].searchsorted(starts))

    drawn, offsets = Spool(corpus.spill, int32, of_tokens=True), Spool(corpus.spill, np.int64)
    for rows, starts in iter_tasks(in_order, spans(len(ids), _BLOCK), threads):
        offsets.append(len(drawn) + starts)
        drawn.append(rows)
    offsets.append(np.array([len(drawn)]))
    return drawn.array(), offsets.array()


@kernel
def _add_neighbours(drawn: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    use_widest_vectors()
    for row in drawn:
        for entry in row:
            if 0 <= entry - len(sums) < len(table):
                add_scaled(table[entry - len(sums)], ONE, sums[row[_WINDOW]])
