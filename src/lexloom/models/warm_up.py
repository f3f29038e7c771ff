"""Runs every kernel on a little made-up text, which is the only way to learn its types."""

import random
from collections.abc import Iterator
from importlib import import_module
from typing import Any, cast

from lexloom.kinds import Kind
from lexloom.models.protocols import Embedder, Explainer, Labeller, Regressor, WordPredictor


def warm_up(kind: Kind) -> None:
    """The kind's `samples.py` yields a model for each set of types that its kernels can get."""
    texts = _made_up_texts()
    samples: Iterator[Any] = import_module(f"lexloom.models.{kind.name}.samples").models(texts)
    for model in samples:
        _use(model, texts)


def _made_up_texts() -> list[str]:
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefgé", k=5)) for _ in range(300)]
    return [" ".join(chance.choices(words, k=8)) for _ in range(600)]


def _use(model: Any, texts: list[str]) -> None:
    text = texts[0]
    model.tokenize(text)
    model.vectors.lookup([*text.split(), "unseen"])
    if isinstance(model, Labeller):
        label = model.classes_[0]
        model.evaluate(texts, [label] * len(texts))
        cast(Any, model).classify(text)
    if isinstance(model, Explainer):
        model.explain(text)
        model.top_features(label)
    if isinstance(model, Regressor):
        model.score_texts(texts)
        model.explain(text)
    if isinstance(model, WordPredictor):
        model.evaluate(texts)
        model.fluency(texts)
        model.known_words(texts)
        model.log_probabilities(text)
        model.suggest(text, prefix=text[0])
        model.generate(text, 2)
    if isinstance(model, Embedder):
        model.embed(texts)
