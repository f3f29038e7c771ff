"""Trained models that many tests read. None may change them."""

import numpy as np
import pytest
from corpora import rated, sentences, tagged, topics

import lexloom
from lexloom.training.schedule import Schedule


@pytest.fixture(scope="session")
def grammar_model():
    options = {"dim": 16, "hidden": 32, "epochs": 8, "batch_size": 32, "learning_rate": 0.01}
    return lexloom.LanguageModel(**options, threads=1).fit(sentences(300))


@pytest.fixture(scope="session")
def topic_model():
    return lexloom.TextClassifier().fit(*topics(300))


@pytest.fixture(scope="session")
def tag_model():
    return lexloom.TextClassifier().fit(*tagged(300))


@pytest.fixture(scope="session")
def rating_model():
    return lexloom.TextRegressor().fit(*rated(300))


@pytest.fixture
def constant_rate(monkeypatch):
    """Takes warm-up and decay away, so that the optimizer alone is compared."""
    monkeypatch.setattr(
        Schedule, "rates", lambda self, shares: np.full(len(shares), self.learning_rate)
    )
