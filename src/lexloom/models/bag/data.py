"""Turns texts into features and training examples."""

import logging
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.bag.defaults import DataSettings, TextShape
from lexloom.models.bag.examples import Examples
from lexloom.models.bag.outliers import without_outliers
from lexloom.text.corpus import Corpus, CorpusSummary
from lexloom.text.features import Features, join_bags
from lexloom.text.inputs import as_list, as_pair, map_chunks
from lexloom.text.selection import select_features
from lexloom.training.checks import check_size, check_words_left
from lexloom.training.holdout import also_in
from lexloom.training.run import Run


def read_texts(run: Run[Any], texts: Any) -> tuple[Corpus, CorpusSummary]:
    corpus = run.read(texts, run.options.max_tokens)
    if not len(corpus.ids):
        cause = "every text is empty" if len(corpus.offsets) > 1 else "the data is empty"
        raise LexloomError(f"There is no text to train on: {cause}.")
    return without_outliers(corpus), corpus.summary()


def without_empty_texts(corpus: Corpus, weights: np.ndarray) -> np.ndarray:
    """The weights, with 0 for each empty text, which teaches nothing."""
    arrays, dtype = (weights, corpus.lengths), weights.dtype
    weights = corpus.spill.map(lambda own, lengths: own * (lengths > 0), *arrays, dtype=dtype)
    if not weights.any():
        raise LexloomError("Every text is empty or has the weight 0: nothing is left to learn.")
    return weights


def extract_features(
    run: Run[Any], corpus: Corpus, shape: TextShape, settings: DataSettings, width: int, units: int
) -> tuple[Features, Examples]:
    """For a table of that `width`, before that many output `units`."""
    check_words_left(int((corpus.counts >= settings.min_count).sum()), settings.min_count)
    lengths = shape.subword_lengths() if settings.subwords else (1, 0)
    words, phrases, subwords = select_features(
        corpus,
        ngrams=settings.ngrams,
        subword_lengths=lengths,
        min_count=settings.min_count,
        max_words=run.options.max_vocab,
        max_rows=shape.max_rows(width, corpus.pruned),
        threads=run.threads,
    )
    check_size((len(words) + len(phrases) + len(subwords) + units) * width)
    options = {"pooling": "weighted"} | vars(run.options)
    features = Features(corpus.tokenizer, words, phrases, subwords, lengths[0], options)
    bags = features.of_corpus(corpus, run.threads)
    return features, Examples.of(bags, features, run.spill)


def read_validation(
    run: Run[Any], corpus: Corpus, features: Features, valid: Any
) -> tuple[Examples, np.ndarray]:
    """The examples of a (texts, targets) pair, and the places of those that training lacks."""
    if not (texts := as_list(as_pair(valid, "valid")[0], "texts")):
        raise LexloomError("The validation data is empty.")
    if (seen := also_in(corpus, run.read(texts, run.options.max_tokens))).any():
        instead = " Validation falls back on the training data." if seen.all() else ""
        logging.getLogger("lexloom").warning(
            f"{seen.sum():,} of the {len(texts):,} validation texts are also in the training data, "
            f"or nearly so, and are left out of the validation scores.{instead}"
        )
    bags = join_bags(map_chunks(texts, run.threads, features.of_texts), run.spill)
    # Shuffled, since a classifier calibrates on the start and files are often sorted by label.
    order = np.random.default_rng(0).permutation(len(texts))
    return Examples.of(bags, features, run.spill), order[~seen[order]]
