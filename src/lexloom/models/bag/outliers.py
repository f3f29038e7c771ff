"""Cuts a training text that dwarfs the others, so that no setting and no feature hangs on it."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from lexloom.runtime.spill import BLOCK_ITEMS, Offsets, Spool, blocks
from lexloom.runtime.threads import spans
from lexloom.text.corpus import Corpus, renumbered

_log = logging.getLogger("lexloom")
_TIMES_THE_USUAL = 10
_ORDINARY_TOKENS, _ORDINARY_CHARACTERS = 500, 2000  # No text or word up to this long is odd.


def without_outliers(corpus: Corpus) -> Corpus:
    lengths, word_lengths = corpus.lengths, np.diff(corpus.spellings.starts) - 1
    longest = _limit(lengths, _ORDINARY_TOKENS)
    long_words = word_lengths > _limit(word_lengths, _ORDINARY_CHARACTERS)
    if not corpus.screened or not (lengths.max() > longest or long_words.any()):
        return corpus
    kept, offsets = Spool(corpus.spill, np.int32, of_tokens=True), Offsets(corpus.spill)
    counts, shortened = corpus.counts.copy(), 0
    for first, last in spans(len(lengths), len(lengths) * BLOCK_ITEMS // len(corpus.ids) + 1):
        bounds = corpus.offsets[first : last + 1] - corpus.offsets[first]
        ids = corpus.ids[corpus.offsets[first] : corpus.offsets[last]]
        cut = long_words[ids]
        for text in np.flatnonzero(lengths[first:last] > longest).tolist():
            cut[bounds[text] + longest : bounds[text + 1]] = True
        lost = np.diff(np.flatnonzero(cut).searchsorted(bounds))
        kept.append(ids[~cut])
        offsets.add(lengths[first:last] - lost)
        np.subtract.at(counts, ids[cut], 1)
        shortened += int(np.count_nonzero(lost))
    _log.info(
        f"Texts that are far longer than the rest are cut short for training: "
        f"{shortened:,} of {len(lengths):,}."
    )
    order = np.argsort(-counts, kind="stable")
    is_kept = (counts > 0) | (corpus.counts == 0)  # The latter stands for the forgotten words.
    order = order[is_kept[order]]
    new_ids = np.zeros(len(counts), np.int32)
    new_ids[order] = np.arange(len(order))
    words, counts = [corpus.words[word] for word in order.tolist()], counts[order].clip(0)
    ids = renumbered([(kept.array(), new_ids)], corpus.spill)
    return replace(corpus, ids=ids, offsets=offsets.array(), words=words, counts=counts)


def _limit(lengths: np.ndarray, ordinary: int) -> int:
    if lengths.max() <= ordinary:
        return ordinary
    # The 95th percentile of those that are not empty, from a histogram that needs no sorted copy.
    histogram = Counter[int]()
    for block in blocks(lengths):
        histogram.update(dict(zip(*np.unique_counts(block[block > 0]), strict=True)))
    values, counts = np.array(sorted(histogram.items())).T
    usual = values[counts.cumsum().searchsorted(int(0.95 * (counts.sum() - 1)), "right")]
    return max(ordinary, _TIMES_THE_USUAL * int(usual))
