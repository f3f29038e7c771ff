"""What a classifier sees of a text: rows of its table, for words, phrases and subwords.

Rows are numbered in that order. A known word is one row, which stands for its subwords too; an
unknown word is the rows of its subwords.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.intrinsics import BLOCK
from lexloom.runtime.kernel import bound, inline, kernel, subroutine
from lexloom.runtime.spill import Offsets, Spill, Spool
from lexloom.runtime.threads import iter_tasks, spans
from lexloom.text.corpus import Corpus
from lexloom.text.encoding import encode_all
from lexloom.text.index import add_all
from lexloom.text.ngrams import WINDOW, NgramIndex, find_ngrams, index_ngrams, ngram_keys
from lexloom.text.tokenizer import Tokenizer, Tokens
from lexloom.text.vocabulary import Vocabulary
from lexloom.text.word_cache import WordFinder, Words, find_words

_TASK_TOKENS = 2**16
# By how often a text has had a row before. Tables take fewer instructions than the arithmetic.
_NEXT_COUNT = np.arange(1, 257).clip(max=255).astype(np.uint8)
_KEPT = (np.bitwise_count(_NEXT_COUNT) == 1).astype(np.int64)


class Bags(NamedTuple):
    """Text i has the rows `rows[offsets[i] : offsets[i + 1]]`."""

    rows: np.ndarray
    offsets: np.ndarray
    known_words: np.ndarray
    missing: np.ndarray  # How many of the text's features have no row.

    def between(self, start: int, stop: int) -> "Bags":
        rows, offsets, known_words, missing = self
        return Bags(rows, offsets[start : stop + 1], known_words[start:stop], missing[start:stop])


class _Lookup(NamedTuple):
    phrases: NgramIndex
    subwords: NgramIndex
    first_phrase: int
    first_subword: int
    sublinear: bool  # Whether a word or phrase counts by the log of how often a text has it.


class _Scratch(NamedTuple):
    keys: np.ndarray
    seen: np.ndarray  # A count for each word and phrase; all zero between texts.


class Features:
    def __init__(
        self,
        tokenizer: Tokenizer,
        words: Sequence[str],
        phrases: np.ndarray,
        subwords: np.ndarray,
        shortest_subword: int,
        options: Mapping[str, Any],
    ) -> None:
        self.tokenizer, self.vocabulary = tokenizer, Vocabulary(words, tokenizer)
        self.phrases, self.subwords = phrases, subwords
        self.shortest_subword = shortest_subword
        self.first_subword = len(words) + len(phrases)
        self._options = {name: options[name] for name in ("max_tokens", "pooling")}
        self.max_tokens = options["max_tokens"] or 2**62
        self._lookup = _Lookup(
            index_ngrams(phrases, 2),
            index_ngrams(subwords, shortest_subword),
            len(words),
            self.first_subword,
            options["pooling"] == "weighted",
        )
        # The most rows that one character can bring: when it is a whole, unknown word.
        self._rows_per_character = phrases.shape[1] + subwords.shape[1] + 4

    def __len__(self) -> int:
        return self.first_subword + len(self.subwords)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets a cache of its own, since it may be mapped from a read-only file."""
        return {name: value for name, value in vars(self).items() if name != "_finder"}

    @cached_property
    def _finder(self) -> WordFinder:
        return WordFinder.of(self.vocabulary)

    def with_words(self, words: list[str]) -> "Features":
        ngrams = self.phrases, self.subwords, self.shortest_subword
        return Features(self.tokenizer, self.vocabulary.words + words, *ngrams, self._options)

    def name(self, row: int) -> str:
        """A row as text. A subword has an ellipsis where its word goes on, as in "…ing"."""
        words = self.vocabulary.words
        if row < len(words):
            return words[row]
        if row < self.first_subword:
            own = self.phrases[row - len(words)]
            return self.tokenizer.phrase([words[word] for word in own if word >= 0])
        piece = "".join(chr(code) for code in self.subwords[row - self.first_subword] if code >= 0)
        return f"…{piece}…".replace("… ", "").replace(" …", "")

    def of_texts(self, texts: Sequence[str]) -> Bags:
        return self.of_bytes(*encode_all(texts))

    def of_bytes(self, data: np.ndarray, bounds: np.ndarray) -> Bags:
        read, bags = self.reader(len(bounds) - 1, len(data), int((bounds[1:] - bounds[:-1]).max()))
        read(data, bounds)
        return bags

    def reader(
        self, texts: int, size: int, longest: int, cached: bool = True
    ) -> tuple[Callable[..., None], Bags]:
        """A function of (bytes, offsets), for texts within these sizes, and the bags it fills.

        In WebAssembly, whose vectors are narrow, the word cache costs more than it saves.
        """
        bags = self._room_for(texts, size)
        room = Words.room_for(longest, cached), self._scratch(), bags
        return bound(_from_bytes, self._finder, self.max_tokens, self._lookup, *room), bags

    def rebuilding(self) -> tuple[list[np.ndarray], list[Callable[[], None]]]:
        """For an export: the arrays to store, and the kernel calls that fill the hash tables."""
        stored, calls = self.vocabulary.rebuilding()
        for ngrams, index in zip((self.phrases, self.subwords), self._lookup[:2], strict=True):
            columns, keys = np.ascontiguousarray(ngrams.T, np.int32), np.empty(len(ngrams), uint64)
            stored.append(columns)
            calls += [partial(ngram_keys, columns, keys), partial(add_all, index.slots, keys)]
        return stored, calls

    def of_corpus(self, corpus: Corpus, threads: int) -> Bags:
        """The bags of the corpus whose commonest words are this vocabulary."""
        spelled = self._lookup.subwords.longest  # Even if none got a row, they are looked up.
        characters, starts, keys = corpus.spellings
        rare = Tokens(characters, starts[len(self.vocabulary) :], keys[len(self.vocabulary) :])
        sizes = np.concatenate([np.zeros(len(self.vocabulary), np.int32), np.diff(rare.starts)])

        def collect(span: tuple[int, int]) -> Bags:
            offsets = corpus.offsets[span[0] : span[1] + 1]
            ids = corpus.ids[offsets[0] : offsets[-1]]
            size = len(ids) + (int(sizes[ids].sum()) if spelled else 0)
            bags = self._room_for(len(offsets) - 1, size)
            _from_ids(corpus.ids, offsets, self._lookup, rare, self._scratch(), bags)
            return bags._replace(rows=bags.rows[: bags.offsets[-1]].copy())

        texts = len(corpus.offsets) - 1
        tasks = spans(texts, max(1, texts * _TASK_TOKENS // max(len(corpus.ids), 1)))
        return join_bags(iter_tasks(collect, tasks, threads), corpus.spill)

    def subwords_of(self, spellings: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The subword rows of each of these words, and each word's offset in them."""
        count = len(spellings.keys)
        # With ids past the vocabulary, each word is read as an unknown one in a text of its own.
        ids = len(self.vocabulary) + np.arange(count, dtype=np.int32)
        bags = self._room_for(count, len(spellings.characters) + count)
        _from_ids(ids, np.arange(count + 1), self._lookup, spellings, self._scratch(), bags)
        # Training copies these a block at a time, and so reads past the end.
        padding = BLOCK if bags.offsets[-1] else 0
        return np.pad(bags.rows[: bags.offsets[-1]], (0, padding)), bags.offsets

    def _room_for(self, texts: int, characters: int) -> Bags:
        rows = np.empty(characters * self._rows_per_character + 1, np.int32)
        offsets = np.zeros(texts + 1, np.int64)
        return Bags(rows, offsets, np.empty(texts, np.int32), np.empty(texts, np.int32))

    def _scratch(self) -> _Scratch:
        return _Scratch(np.empty(WINDOW, uint64), np.zeros(self.first_subword, np.uint8))


def join_bags(parts: Iterable[Bags], spill: Spill) -> Bags:
    rows, offsets = Spool(spill, np.int32, of_tokens=True), Offsets(spill)
    known_words, missing = Spool(spill, np.int32), Spool(spill, np.int32)
    for part in parts:
        rows.append(part.rows[: part.offsets[-1]])
        offsets.add(np.diff(part.offsets))
        known_words.append(part.known_words)
        missing.append(part.missing)
    return Bags(rows.array(), offsets.array(), known_words.array(), missing.array())


@subroutine
def _sublinear_counts(rows: np.ndarray, start: int, stop: int, seen: np.ndarray) -> int:
    """Keep each row's 1st, 2nd, 4th and so on up to its 128th occurrence."""
    end = start
    for position in range(start, stop):
        row = rows[uint64(position)]
        before = seen[uint64(row)]
        rows[uint64(end)], seen[uint64(row)] = row, _NEXT_COUNT[before]
        end += _KEPT[before]
    for position in range(start, end):
        seen[uint64(rows[uint64(position)])] = 0
    return end


@inline
def _fill_bag(
    ids: np.ndarray, lookup: _Lookup, unknown: Tokens, scratch: _Scratch, bags: Bags, text: int
) -> None:
    """An id past the vocabulary is an unknown word, and counts on into `unknown`'s spellings."""
    rows, start = bags.rows, bags.offsets[text]
    end = start
    for word in ids:
        rows[uint64(end)] = word
        end += word < lookup.first_phrase
    known = end - start
    end, missing = find_ngrams(ids, lookup.phrases, scratch.keys, rows, end, lookup.first_phrase)
    if lookup.sublinear:
        end = _sublinear_counts(rows, start, end, scratch.seen)
    if lookup.subwords.longest and known < len(ids):
        for word in ids:
            if word >= lookup.first_phrase:
                at = word - lookup.first_phrase
                spelling = unknown.characters[unknown.starts[at] : unknown.starts[at + 1] + 1]
                end, lacking = find_ngrams(
                    spelling, lookup.subwords, scratch.keys, rows, end, lookup.first_subword
                )
                missing += lacking
    bags.offsets[text + 1] = end
    bags.known_words[text], bags.missing[text] = known, missing + len(ids) - known


@kernel
def _from_ids(
    ids: np.ndarray,
    offsets: np.ndarray,
    lookup: _Lookup,
    unknown: Tokens,
    scratch: _Scratch,
    bags: Bags,
) -> None:
    for text in range(len(offsets) - 1):
        _fill_bag(ids[offsets[text] : offsets[text + 1]], lookup, unknown, scratch, bags, text)


@kernel
def _from_bytes(
    finder: WordFinder,
    max_tokens: int,
    lookup: _Lookup,
    words: Words,
    scratch: _Scratch,
    bags: Bags,
    data: np.ndarray,
    bounds: np.ndarray,
) -> None:
    for text in range(len(bounds) - 1):
        count = min(find_words(finder, data, bounds[text], bounds[text + 1], words), max_tokens)
        _fill_bag(words.ids[:count], lookup, words.tokens, scratch, bags, text)
