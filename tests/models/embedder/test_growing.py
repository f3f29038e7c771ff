import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LexloomError, TextEmbedder, WordVectors, load

TOPICS = [[f"{topic}{letter}" for letter in "abcdefghij"] for topic in ("cook", "ball", "rain")]


def texts(lines, seed, topics=TOPICS, more=()):
    """`more` are further words of the first topic."""
    draw, topics = random.Random(seed), [[*topics[0], *more], *topics[1:]]
    return [" ".join(draw.choices(draw.choice(topics), k=8)) for _ in range(lines)]


@pytest.fixture(scope="module")
def old():
    return TextEmbedder(dim=16, subwords=False).fit(texts(3000, 0))


def test_a_new_word_joins_its_topic_and_stored_vectors_stay_usable(old):
    new = texts(1000, 1, TOPICS[:2], more=["wok"])
    grown = TextEmbedder(pretrained=old, subwords=False, seed=1).fit(new)
    assert set(grown.vectors) == {*old.vectors, "wok"}
    assert {word for word, _ in grown.vectors.most_similar("wok", 5)} <= set(TOPICS[0])
    assert (grown.embed(stored := texts(100, 2)) * old.embed(stored)).sum(axis=1).mean() > 0.9
    assert_allclose(grown.vectors.lookup(TOPICS[2]), old.vectors.lookup(TOPICS[2]), atol=1e-3)
    assert not np.allclose(grown.vectors["cooka"], old.vectors["cooka"], atol=1e-2)


def test_freezing_only_adds_words(old):
    grown = TextEmbedder(pretrained=old, freeze=True).fit(texts(1000, 1, more=["wok"]))
    assert "wok" in grown.vectors
    assert_allclose(grown.vectors.lookup(old.vectors.words), old.vectors.matrix, atol=1e-3)


def test_a_vector_file_keeps_its_width_its_directions_and_its_longer_entries(old, tmp_path):
    words = [*old.vectors, "stir-fry"]
    matrix = 7 * np.r_[old.vectors.matrix, old.vectors.matrix[:1]] + 1
    WordVectors(words, matrix).save(tmp_path / "old.txt")
    grown = TextEmbedder(pretrained=tmp_path / "old.txt").fit(texts(1000, 1, more=["wok"]))
    cosines = (grown.vectors.lookup(words) * matrix).sum(axis=1) / np.linalg.norm(matrix, axis=1)
    assert cosines.min() > 0.8 and "stir-fry" in grown.vectors
    grown.save(tmp_path / "grown")
    assert_array_equal(load(tmp_path / "grown").vectors.matrix, grown.vectors.matrix)


def test_what_the_old_model_showed_or_hid_stays_so():
    old = TextEmbedder(dim=8, min_count=1).fit([*texts(3000, 0), "cooka zelda cookb"])
    new = [*texts(3000, 1, TOPICS[:2]), "cooka ganon cookb"]
    vectors = TextEmbedder(pretrained=old, min_count=1).fit(new).vectors
    assert {word for word in vectors if not vectors.shareable[vectors.index(word)]} == {
        "zelda",
        "ganon",
    }


def test_vectors_that_do_not_fit_are_refused(old):
    with pytest.raises(LexloomError, match="have 16 columns"):
        TextEmbedder(pretrained=old, dim=8).fit(texts(100, 1))
    with pytest.raises(LexloomError, match="none of the training data's words"):
        TextEmbedder(pretrained=WordVectors(["x", "y"], np.eye(2))).fit(texts(100, 1))


def test_an_earlier_embedder_passes_on_how_it_reads(old):
    cased = TextEmbedder(dim=8, lowercase=False).fit(texts(500, 0, more=["Wok", "wok"]))
    assert {"Wok", "wok"} <= set(TextEmbedder(pretrained=cased).fit(texts(500, 1)).vectors)
    assert not TextEmbedder(pretrained=old).fit(texts(500, 1)).options_["subwords"]
    with pytest.raises(LexloomError, match="Give lowercase=False"):
        TextEmbedder(pretrained=cased, lowercase=True).fit(texts(500, 1))
    with pytest.raises(LexloomError, match="Give tokenizer='unicode'"):
        TextEmbedder(pretrained=old, tokenizer="whitespace").fit(texts(500, 1))


@pytest.mark.parametrize(("most", "kept"), [(None, 30), (15, 14)])
def test_it_says_how_many_words_it_keeps_and_adds(old, caplog, most, kept):
    with caplog.at_level("INFO", "lexloom"):
        TextEmbedder(pretrained=old, max_vocab=most).fit(texts(500, 1, TOPICS[:1], more=["wok"]))
    assert f"Keeping {kept} of the 30 earlier vectors, and adding 1 new" in caplog.text
