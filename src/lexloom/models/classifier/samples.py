"""Tiny classifiers for `lexloom compile`."""

from collections.abc import Iterator
from typing import Any

from lexloom.models.classifier.defaults import WIDEST_EVIDENCE
from lexloom.models.classifier.model import TextClassifier
from lexloom.vectors import WordVectors


def models(texts: list[str]) -> Iterator[TextClassifier]:
    few = [text[0] for text in texts]
    many = [row % (WIDEST_EVIDENCE + 1) for row in range(len(texts))]
    vectors = WordVectors(texts[0].split()[:1], [[1.0, 0.0]])
    # Each layout of the table, with and without pretrained vectors, and each way of updating it.
    variants: list[tuple[Any, dict[str, Any]]] = [
        (few, {}),
        (few, {"optimizer": "adamw"}),
        (few, {"pretrained": vectors}),
        (many, {}),
        (many, {"pretrained": vectors}),
    ]
    for labels, options in variants:
        yield TextClassifier(epochs=1, valid_fraction=0.2, **options).fit(texts, labels)
