"""Cuts a training text that dwarfs the others, so that no setting and no feature hangs on it."""

import logging
from dataclasses import replace

import numpy as np

from lexloom.text.corpus import Corpus

_log = logging.getLogger("lexloom")
_TIMES_THE_USUAL = 10
_ORDINARY_TOKENS, _ORDINARY_CHARACTERS = 500, 2000  # No text or word up to this long is odd.


def without_outliers(corpus: Corpus) -> Corpus:
    lengths = np.diff(corpus.offsets)
    word_lengths = np.diff(corpus.spellings.starts) - 1
    longest = _limit(lengths[lengths > 0], _ORDINARY_TOKENS)
    long_texts = np.flatnonzero(lengths > longest)
    long_words = word_lengths > _limit(word_lengths, _ORDINARY_CHARACTERS)
    if not corpus.screened or not (len(long_texts) or long_words.any()):
        return corpus
    cut = long_words[corpus.ids]
    for text in long_texts.tolist():
        cut[corpus.offsets[text] + longest : corpus.offsets[text + 1]] = True
    ids, offsets = (
        corpus.ids[~cut],
        corpus.offsets - np.flatnonzero(cut).searchsorted(corpus.offsets),
    )
    _log.info(
        f"Texts that are far longer than the rest are cut short for training: "
        f"{np.count_nonzero(np.diff(offsets) < lengths):,} of {len(lengths):,}."
    )
    counts = np.bincount(ids, minlength=len(corpus.words))
    order = np.argsort(-counts, kind="stable")
    ids, order = np.argsort(order).astype(np.int32)[ids], order[: np.count_nonzero(counts)]
    words = [corpus.words[word] for word in order.tolist()]
    return replace(corpus, ids=ids, offsets=offsets, words=words, counts=counts[order])


def _limit(lengths: np.ndarray, ordinary: int) -> int:
    if lengths.max() <= ordinary:
        return ordinary
    return max(ordinary, _TIMES_THE_USUAL * int(np.quantile(lengths, 0.95, method="lower")))
