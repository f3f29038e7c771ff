"""Tiny regressors for `lexloom compile`."""

from collections.abc import Iterator

from lexloom.models.regressor.model import TextRegressor


def models(texts: list[str]) -> Iterator[TextRegressor]:
    for optimizer in "auto", "adamw":
        yield TextRegressor(epochs=1, optimizer=optimizer).fit(texts, [t.count("a") for t in texts])
