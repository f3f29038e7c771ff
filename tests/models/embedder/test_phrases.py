import random

import pytest
from numpy.testing import assert_array_equal

from lexloom import TextEmbedder, WordVectors, load

FILM = [f"film{letter}" for letter in "abcdefghijklmnopqrst"]
CITY = [f"city{letter}" for letter in "abcdefghijklmnopqrst"]
CHINESE = "天地人山水火木金土日月星云雨雪风花草虫鱼"


def texts(first, second, gap=" ", lines=2000):
    draw = random.Random(0)
    return [gap.join(draw.choices(draw.choice([first, second]), k=10)) for _ in range(lines)]


ENGLISH = texts([*FILM, "special effects"], [*CITY, "new york city"])


@pytest.fixture(scope="module")
def model():
    return TextEmbedder(dim=16, phrases=True).fit(ENGLISH)


def test_set_phrases_get_entries_and_their_fragments_do_not(model):
    assert {word for word in model.vectors if " " in word} == {"special effects", "new york city"}
    assert model.info()["phrases"] == 2


def test_a_phrase_is_near_the_words_that_stand_where_it_does(model):
    for phrase, topic in ("Special Effects", FILM), ("new york city", CITY):
        near = {word for word, _ in model.vectors.most_similar(phrase, 15)}
        assert near <= {*topic, *phrase.lower().split()}


def test_words_and_texts_have_the_vectors_that_they_have_without_phrases(model):
    plain = TextEmbedder(dim=16).fit(ENGLISH)
    assert plain.info()["phrases"] == 0
    assert_array_equal(model.vectors.lookup(plain.vectors.words), plain.vectors.matrix)
    assert_array_equal(model.embed(ENGLISH[:20]), plain.embed(ENGLISH[:20]))


def test_text_without_spaces_has_phrases_by_default():
    lines = texts([*CHINESE, "好吃"], [*"一二三四五六七八九十百千万上下左右前后中", "米饭"], gap="")
    assert {word for word in TextEmbedder(dim=8).fit(lines).vectors if word[1:]} == {"好吃", "米饭"}
    assert "好吃" not in TextEmbedder(dim=8, phrases=False).fit(lines).vectors


def test_no_phrase_spans_lines_or_punctuation_or_comes_from_copies_of_one_text():
    lines = [f"begin {text} , so end" for text in ENGLISH] + ["my pin is 4111 1234"] * 30
    vectors = TextEmbedder(dim=8, phrases=True).fit(lines).vectors
    assert "special effects" in vectors
    assert not {"end begin", ", so", "4111 1234", "pin is", "my pin is"} & set(vectors)


def test_a_text_without_set_phrases_has_none():
    assert TextEmbedder(dim=8, phrases=True).fit(texts(FILM, CITY)).info()["phrases"] == 0


def test_phrases_are_saved_exported_and_kept_in_growing(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.vectors.words == model.vectors.words
    assert_array_equal(loaded.vectors.matrix, model.vectors.matrix)
    model.vectors.save(tmp_path / "vectors.txt")
    assert "special_effects" in WordVectors.load(tmp_path / "vectors.txt")
    grown = TextEmbedder(pretrained=loaded).fit(texts(FILM, [*CITY, "los angeles"]))
    assert {"special effects", "los angeles"} <= set(grown.vectors)
    assert TextEmbedder(pretrained=loaded, phrases=False).fit(ENGLISH).info()["phrases"] == 0


@pytest.mark.parametrize("typed", ["special_effects", "Special-Effects", " special  effects "])
def test_a_phrase_is_found_however_its_words_are_joined(model, typed):
    assert model.vectors.index(typed) == model.vectors.words.index("special effects")


def test_a_vector_file_s_phrase_is_found_and_gets_no_second_entry_in_growing(model):
    joined = WordVectors([word.replace(" ", "_") for word in model.vectors], model.vectors.matrix)
    grown = TextEmbedder(pretrained=joined, phrases=True).fit(ENGLISH).vectors
    assert sorted(grown) == sorted(joined)
    assert grown.words[grown.index("special effects")] == "special_effects"
