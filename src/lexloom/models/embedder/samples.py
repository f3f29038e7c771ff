"""Tiny embedders for `lexloom compile`."""

from collections.abc import Iterator

from lexloom.models.embedder.model import TextEmbedder


def models(texts: list[str]) -> Iterator[TextEmbedder]:
    yield TextEmbedder(epochs=1).fit(texts)
