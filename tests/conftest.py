"""Trained models that many tests read. None may change them."""

import pytest
from corpora import sentences, tagged, topics

import lexloom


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
