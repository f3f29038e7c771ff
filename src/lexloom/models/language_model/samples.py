"""Tiny language models for `lexloom compile`."""

from collections.abc import Iterator

from lexloom.models.language_model.model import LanguageModel


def models(texts: list[str]) -> Iterator[LanguageModel]:
    yield LanguageModel(epochs=1, word_classes=4, ngrams=3).fit(texts, valid=texts)
    windows, words = ([[0, 1], [1, 0]], [0, 1]), sorted(set(texts[0].split()))
    yield LanguageModel(epochs=1).fit_windows(*windows, words, valid=windows)
