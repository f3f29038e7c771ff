"""Reads training texts once, into word ids. The raw text is never held."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, takewhile
from typing import Any, NamedTuple

import numpy as np

from lexloom.runtime.kernel import kernel
from lexloom.runtime.spill import NO_SPILL, Offsets, Spill, Spool, blocks
from lexloom.runtime.threads import run_pipeline
from lexloom.text import privacy
from lexloom.text.folding import with_final_sigma
from lexloom.text.index import build_slots, find_all, find_or_add, prefetch_slot
from lexloom.text.inputs import batches
from lexloom.text.tokenizer import GAP, Tokenizer, Tokens

# Small enough for a batch's tokens to stay in cache until they are looked up.
_BATCH_CHARACTERS = 2**18
# Past this many different words, the rarer half is forgotten, as in word2vec.
MOST_WORDS = 2**21
_FORGOTTEN = "\ufffd"  # Stands for those words in the texts. It comes last, with a count of 0.


class CorpusSummary(NamedTuple):
    """What a model keeps of its training texts."""

    tokenizer: Tokenizer
    shareable: set[str] | None = None  # The words that it may show unasked, or None for all.
    digest: tuple[int, str] | None = None


@dataclass
class Corpus:
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. Ids number the words, commonest first."""

    ids: np.ndarray
    offsets: np.ndarray
    words: list[str]
    counts: np.ndarray
    tokenizer: Tokenizer
    skipped: np.ndarray  # The places of the empty texts that were left out.
    spill: Spill
    screened: bool = True  # Whether training looks for near copies and outliers in it.
    pruned: bool = True  # Whether the features that are counted in it are limited in number.

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.spill.map(np.subtract, self.offsets[1:], self.offsets[:-1], dtype=np.int32)

    @cached_property
    def spellings(self) -> Tokens:
        return self.tokenizer.spell(self.words)

    def digest(self) -> tuple[int, str] | None:
        """The tokens, and a hash of the words' counts and letters, in whatever order."""
        if not self.counts.all():  # Which words were forgotten depends on the order.
            return None
        letters = np.bincount(self.spellings.characters[: self.spellings.starts[-1]])
        content = self.counts.tobytes() + letters.tobytes()
        return int(self.counts.sum()), hashlib.sha256(content).hexdigest()[:16]

    def summary(self, firsts: np.ndarray | None = None) -> CorpusSummary:
        """Where it was read a line at a time, `firsts` has its texts' offsets in the lines."""
        shareable, offsets = None, self.offsets
        if firsts is not None:
            lines = (part - self.skipped.searchsorted(part) for part in blocks(firsts))
            offsets = self.spill.join(map(self.offsets.take, lines), np.int64)
        if not privacy.is_small(self.ids, self.offsets):
            common = self.counts >= privacy.FEWEST_TEXTS
            common = privacy.shareable(self.ids, offsets, len(self.words), common)
            shareable = set(compress(self.words, common.tolist()))
        return CorpusSummary(self.tokenizer, shareable, self.digest())


def read_corpus(
    texts: Any,
    tokenizer: Tokenizer,
    threads: int,
    spill: Spill = NO_SPILL,
    *,
    max_tokens: int | None = None,
    line_end: bool = False,
    enough: float = math.inf,
    most_words: float = MOST_WORDS,
) -> Corpus:
    """With `line_end`, empty texts are left out and each other one ends in the id -1.

    Reading stops soon after there are more than `enough` tokens.
    """
    seen, ids, offsets = _SeenWords(), Spool(spill, np.int32, of_tokens=True), Offsets(spill)
    skipped, prunings = Spool(spill, np.int64), dict[int, np.ndarray]()

    def add(batch: tuple[Tokens, np.ndarray]) -> None:
        tokens, bounds = batch
        lengths, chosen = np.diff(bounds), np.arange(len(tokens.keys))
        if max_tokens:
            chosen = chosen[chosen - np.repeat(bounds[:-1], lengths) < max_tokens]
            lengths = np.minimum(lengths, max_tokens)
        if seen.size > most_words and len(chosen):  # So no two prunings share a place.
            prunings[len(ids)] = seen.prune()
        found = seen.add(tokens, chosen)
        if line_end:
            skipped.append(len(offsets) - 1 + len(skipped) + np.flatnonzero(lengths == 0))
            lengths = lengths[lengths > 0]
            found, lengths = np.insert(found, lengths.cumsum(), -1), lengths + 1
        offsets.add(lengths)
        ids.append(found)

    split = partial(tokenizer.split_all, folded=False)
    wanted = takewhile(lambda _: len(ids) <= enough, batches(texts, _BATCH_CHARACTERS))
    run_pipeline(split, add, wanted, threads)
    words, counts, new_ids = seen.ranked(tokenizer)
    # Each run of ids between two prunings gets its table, from the last one back. A table ends in
    # the new id of a forgotten word and in that of a line's end.
    tables = [np.r_[new_ids, len(words), -1].astype(np.int32)]
    for bits in reversed(prunings.values()):
        kept = np.unpackbits(bits).view(np.bool_)
        later = np.r_[np.where(kept, kept.cumsum() - 1, -2), -2, -1]
        tables.insert(0, spill.join([tables[0][later]], np.int32))
    flat = renumbered(zip(np.split(ids.array(), list(prunings)), tables, strict=True), spill)
    if prunings:
        words, counts = [*words, _FORGOTTEN], np.append(counts, 0)
    return Corpus(flat, offsets.array(), words, counts, tokenizer, skipped.array(), spill)


def renumbered(runs: Iterable[tuple[np.ndarray, np.ndarray]], spill: Spill) -> np.ndarray:
    """`new_ids[ids]` for each pair (ids, new_ids), joined."""
    spool = Spool(spill, np.int32, of_tokens=True)
    for ids, new_ids in runs:
        for block in blocks(ids):
            spool.append(new_ids[block])
    return spool.array()


def _usual_spellings(spellings: Tokens, counts: np.ndarray, tokenizer: Tokenizer) -> np.ndarray:
    """For each word, the place of the commonest of those that fold to the same."""
    places, keys = np.array(spellings.foldable(), np.int64), spellings.keys.copy()
    keys[places] = tokenizer.spell(spellings.take(places).words()).keys
    commonest_first, found = np.argsort(-counts, kind="stable"), np.empty(len(keys), np.int32)
    find_all(build_slots(keys[commonest_first]), keys, found)
    return commonest_first[found]


class _SeenWords:
    """A vocabulary that grows, with a count for each word."""

    def __init__(self) -> None:
        self.size = 0
        self.spellings = Tokens.room_for(0)
        self.counts = np.zeros(0, np.int64)
        self.slots = build_slots(self.spellings.keys[:0])

    def add(self, tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
        """Count the chosen tokens and return their ids."""
        characters, starts, keys = self.spellings
        room = self.size + len(chosen) + 1
        if room > len(self.counts):
            starts, keys, self.counts = (_grown(a, 2 * room) for a in (starts, keys, self.counts))
            self.slots = build_slots(keys[: self.size], room * 3 // 2)
        room = starts[self.size] + tokens.starts[len(tokens.keys)] + 1
        if room > len(characters):
            characters = _grown(characters, 2 * room)
        self.spellings = Tokens(characters, starts, keys)
        ids = np.empty(len(chosen), np.int32)
        self.size = _add(tokens, chosen, self.slots, self.spellings, self.counts, self.size, ids)
        return ids

    def prune(self) -> np.ndarray:
        """Forget the rarer half, or more where counts tie. Return a bit for each former id."""
        counts = self.counts[: self.size]
        kept = counts > np.median(counts)
        self.spellings, self.counts = self.spellings.take(np.flatnonzero(kept)), counts[kept]
        self.size = len(self.counts)
        return np.packbits(kept)

    def ranked(self, tokenizer: Tokenizer) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The folded words and their counts, commonest first, and each id's place among them."""
        spellings = self.spellings._replace(keys=self.spellings.keys[: self.size])
        usual = _usual_spellings(spellings, self.counts[: self.size], tokenizer)
        counts = np.bincount(usual, self.counts[: self.size], self.size).astype(np.int64)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        rank = np.empty(self.size, np.int32)
        rank[order] = np.arange(len(order))
        spellings = spellings.take(order)
        words = spellings.words()
        for at in spellings.foldable() if tokenizer.folds_case else ():
            words[at] = with_final_sigma(words[at])
        return words, counts[order], rank[usual]


def _grown(values: np.ndarray, size: int) -> np.ndarray:
    larger = np.zeros(size, values.dtype)
    larger[: len(values)] = values
    return larger


@kernel
def _add(
    tokens: Tokens,
    chosen: np.ndarray,
    slots: np.ndarray,
    known: Tokens,
    counts: np.ndarray,
    size: int,
    ids: np.ndarray,
) -> int:
    for index in range(len(chosen)):
        token = chosen[index]
        prefetch_slot(slots, tokens.keys[min(token + 16, len(tokens.keys) - 1)])
        word = find_or_add(slots, tokens.keys[token], size)
        if word == size:
            end = known.starts[size]
            for position in range(tokens.starts[token], tokens.starts[token + 1]):
                known.characters[end] = tokens.characters[position]
                end += 1
            known.keys[size] = tokens.keys[token]
            size += 1
            known.starts[size], known.characters[end] = end, GAP
        counts[word] += 1
        ids[index] = word
    return size
