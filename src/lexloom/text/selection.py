"""Chooses which of a corpus's words, phrases and subwords get a row."""

import numpy as np

from lexloom.text.corpus import Corpus
from lexloom.text.ngrams import Sequences, count_ngrams

# Subwords are commoner than words, and would take nearly all of a small budget.
_SURE_WORDS = 10_000


def select_features(
    corpus: Corpus,
    *,
    ngrams: int,
    subword_lengths: tuple[int, int],
    min_count: int,
    max_words: int | None,
    max_rows: int,
    threads: int,
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The commonest `max_rows` features: words, phrases and subwords, each commonest first."""
    texts, most = Sequences(corpus.ids, corpus.offsets), max_rows if corpus.pruned else np.inf
    spellings = Sequences(*corpus.spellings[:2], 1, corpus.counts)
    phrases, phrase_counts = count_ngrams(texts, 2, ngrams, min_count, threads, most)
    subwords, subword_counts = count_ngrams(spellings, *subword_lengths, min_count, threads)

    # Among equal counts words come first, then subwords, so a phrase never outlives its words.
    word_counts = corpus.counts[corpus.counts >= min_count][:max_words]
    counts = np.concatenate([word_counts, subword_counts, phrase_counts])
    counts[: min(len(word_counts), _SURE_WORDS)] = 2**16
    # Counts past 16 bits tie, and the sort of such short numbers is a linear one.
    order = np.argsort(~np.minimum(counts, 2**16 - 1).astype(np.uint16), kind="stable")[:max_rows]
    first_subword, first_phrase = len(word_counts), len(word_counts) + len(subwords)
    words = corpus.words[: np.count_nonzero(order < first_subword)]
    subwords = subwords[order[(order >= first_subword) & (order < first_phrase)] - first_subword]
    phrases = phrases[order[order >= first_phrase] - first_phrase]
    return words, phrases[(phrases < len(words)).all(axis=1)], subwords
