"""Turns texts into features and training examples."""

from typing import Any

from lexloom.errors import LexloomError
from lexloom.models.bag.defaults import DataSettings, TextShape
from lexloom.models.bag.examples import Examples
from lexloom.models.bag.outliers import without_outliers
from lexloom.text.corpus import Corpus, CorpusSummary
from lexloom.text.features import Features
from lexloom.text.selection import select_features
from lexloom.training.checks import check_size, check_words_left
from lexloom.training.run import Run


def read_texts(run: Run[Any], texts: Any) -> tuple[Corpus, CorpusSummary]:
    corpus = run.read(texts, run.options.max_tokens)
    if not len(corpus.ids):
        cause = "every text is empty" if len(corpus.offsets) > 1 else "the data is empty"
        raise LexloomError(f"There is no text to train on: {cause}.")
    return without_outliers(corpus), corpus.summary()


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
        max_rows=shape.max_rows(width),
        threads=run.threads,
    )
    check_size((len(words) + len(phrases) + len(subwords) + units) * width)
    features = Features(corpus.tokenizer, words, phrases, subwords, lengths[0], vars(run.options))
    bags = features.of_corpus(corpus, run.threads)
    return features, Examples.of(bags, *features.subwords_of(features.vocabulary.spellings))
