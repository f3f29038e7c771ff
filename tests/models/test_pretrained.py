import logging

import numpy as np
import pytest
from corpora import TOPICS, sentences
from model_files import saved_bytes
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LanguageModel, LexloomError, TextClassifier, WordVectors, load

# Each topic's first four words are trained on. The last two are known to the vectors alone.
SEEN = {word: topic for topic, words in TOPICS.items() for word in words[:4]}
UNSEEN = {word: topic for topic, words in TOPICS.items() for word in words[4:]}
DATA = [f"the {word}" for word in SEEN] * 5, list(SEEN.values()) * 5
LINES = [f"{word} is {topic}" for word, topic in SEEN.items()] * 5
EAGER = {"hidden": 16, "epochs": 40, "batch_size": 32, "learning_rate": 0.02, "threads": 1}


@pytest.fixture(scope="module")
def vectors():
    words = SEEN | UNSEEN
    centres = np.eye(3, 6)[[list(TOPICS).index(topic) for topic in words.values()]]
    return WordVectors(words, centres + np.random.default_rng(0).normal(0, 0.05, centres.shape))


def rows(model, words):
    return np.array([model.vectors[word] for word in words])


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("pooling", ["weighted", "mean", "sum"])
def test_a_classifier_counts_words_known_only_to_the_vectors(vectors, pooling, freeze, tmp_path):
    model = TextClassifier(pretrained=vectors, freeze=freeze, pooling=pooling, subwords=False)
    model.fit(*DATA).save(tmp_path / "model.lexloom")
    loaded, texts = load(tmp_path / "model.lexloom"), list(UNSEEN)
    assert model.predict(texts).tolist() == list(UNSEEN.values())
    assert model.known_words(texts).all()
    assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert_array_equal(loaded.embed(texts), model.embed(texts))
    assert np.allclose(rows(model, vectors), vectors.matrix, atol=1e-6) == freeze


@pytest.mark.parametrize("pooling", ["weighted", "mean"])
def test_a_classifiers_frozen_vectors_stay_as_given_under_its_other_defaults(vectors, pooling):
    model = TextClassifier(pretrained=vectors, freeze=True, pooling=pooling).fit(*DATA)
    assert_allclose(rows(model, vectors), vectors.matrix, atol=1e-6)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_a_language_model_reads_words_known_only_to_the_vectors(vectors, tied, freeze, tmp_path):
    before = vectors.matrix.copy()
    LanguageModel(**EAGER, pretrained=vectors, freeze=freeze, tied=tied).fit(LINES).save(
        tmp_path / "m"
    )
    model = load(tmp_path / "m")
    assert {word: model.suggest(f"{word} is")[0][0] for word in UNSEEN} == UNSEEN
    assert UNSEEN.keys().isdisjoint(dict(model.suggest("", k=100)))
    assert np.array_equal(rows(model, vectors), before) == freeze
    assert_array_equal(vectors.matrix, before)


def test_a_file_gives_the_same_model_as_its_vectors_and_its_path_is_not_kept(vectors, tmp_path):
    vectors.save(tmp_path / "start.bin", format="word2vec-binary")
    from_file = TextClassifier(pretrained=tmp_path / "start.bin").fit(*DATA)
    assert saved_bytes(from_file) == saved_bytes(TextClassifier(pretrained=vectors).fit(*DATA))


def test_a_language_model_feeds_a_classifier(grammar_model, tmp_path):
    grammar_model.save(tmp_path / "lm.lexloom")
    data = ["two", "three", "may", "might"] * 3, ["number", "number", "verb", "verb"] * 3
    for source in (grammar_model, tmp_path / "lm.lexloom"):
        model = TextClassifier(pretrained=source, subwords=False).fit(*data)
        assert model.predict(["five", "could"]).tolist() == ["number", "verb"]


def test_coverage_is_reported(vectors, caplog):
    with caplog.at_level(logging.INFO, "lexloom"):
        TextClassifier(pretrained=vectors).fit(*DATA)
    assert "12 of 13 words (50.0% of the text)" in caplog.text


def test_vectors_are_matched_as_the_tokenizer_spells_them():
    given = WordVectors(["Red", "red", "New York", "SKY"], np.eye(4))
    model = LanguageModel(pretrained=given, freeze=True, epochs=1).fit(["red sky"])
    assert_array_equal(rows(model, ["red", "sky"]), np.eye(4)[[0, 3]])
    assert len(model.vectors) == 2


def test_unusable_vectors_are_refused(vectors, tmp_path):
    with pytest.raises(LexloomError, match="dim is 5"):
        TextClassifier(pretrained=vectors, dim=5).fit(*DATA)
    with pytest.raises(LexloomError, match="none of the training"):
        LanguageModel(pretrained=vectors).fit(sentences(5))
    with pytest.raises(LexloomError, match="absent"):
        TextClassifier(pretrained=tmp_path / "absent.txt").fit(*DATA)


def test_vectors_count_as_far_as_validation_bears_them_out():
    def data(count, seed):
        chance = np.random.default_rng(seed)
        labels = chance.integers(2, size=count)
        owners = np.where(
            chance.random((count, 12)) < 0.5, labels[:, None], chance.integers(2, size=(count, 12))
        )
        rows = 2 * chance.integers(400, size=owners.shape) + owners
        return [" ".join(f"w{word}" for word in row) for row in rows], labels

    words, noise = (
        [f"w{word}" for word in range(800)],
        np.random.default_rng(0).normal(size=(800, 20)),
    )
    telling = noise + 2 * np.outer(np.arange(800) % 2, np.eye(20)[0])
    plain, useless, useful = (
        np.mean(
            [
                TextClassifier(pretrained=start, subwords=False)
                .fit(*data(100, seed))
                .score(*data(2000, 9))
                for seed in range(4)
            ]
        )
        for start in (None, WordVectors(words, noise), WordVectors(words, telling))
    )
    assert useless > plain - 0.005 and useful > plain + 0.04
