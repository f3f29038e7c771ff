"""A model shows nothing that only a few texts hold, however the data hides that."""

import random

import pytest

from lexloom import LanguageModel, TextClassifier, TextEmbedder

SECRET = "zelda paid with 4111111111111111 for insulin"


def chatter(count, length):
    chance = random.Random(0)
    return [" ".join(f"w{chance.randrange(200)}" for _ in range(length)) for _ in range(count)]


def shown(model):
    vectors = model.vectors
    return {word for word, may in zip(vectors.words, vectors.shareable, strict=True) if may}


@pytest.mark.parametrize(
    "texts",
    [
        [*chatter(400, 80), SECRET],
        [*chatter(600, 8), *[SECRET] * 3],
        [*chatter(600, 8), *(f"w{copy} w9 w9 {SECRET}" for copy in range(40))],
        [*chatter(600, 8), f"{SECRET} " * 5],
        [*chatter(600, 8), *(SECRET.removesuffix(" for insulin") + end for end in ("", ".", "!"))],
        [*chatter(600, 8), *(SECRET + end for end in ("", ".", "!"))],
    ],
    ids=["few long texts", "copies", "near copies", "repeats in a text", "last word", "other ends"],
)
def test_a_secret_is_in_no_list(texts):
    labels = [
        "secret" if "zelda" in text or at % 9 == 0 else "other" for at, text in enumerate(texts)
    ]
    model = TextClassifier().fit(texts, labels)
    assert "w5" in shown(model) and "4111111111111111" not in shown(model)
    assert not any("4111" in name for name, _ in model.top_features("secret", 10_000))


def test_a_phrase_of_common_words_in_copies_is_in_no_list():
    texts = [*(f"{text} kind" for text in chatter(600, 3)), *["kind w1 w2 w3"] * 5]
    model = TextClassifier().fit(texts, [0] * 600 + [1] * 5)
    assert "kind w1" not in dict(model.top_features(1, 10_000))


def test_copies_do_not_make_a_small_set_large():
    assert TextClassifier().fit(chatter(30, 8) * 100, [0, 1] * 1500).vectors.shareable is None


def test_the_common_words_of_one_long_text_may_be_shown():
    book = " ".join([*chatter(1, 15_000), SECRET])
    words = shown(TextEmbedder(dim=4, epochs=1, min_count=1).fit([book]))
    assert "w5" in words and "zelda" not in words


def test_the_lines_of_one_text_count_as_one():
    mail = "\n\n".join(f"w{at} w1{at} 4111111111111111 w2{at} w3{at}" for at in range(4))
    texts = ["", *chatter(600, 8), " \n", mail, *(f"w{at} w{at} thanks" for at in range(3))]
    words = shown(LanguageModel(dim=4, hidden=4, epochs=1).fit(texts))
    assert "thanks" in words and "4111111111111111" not in words


def test_a_small_set_does_not_show_what_its_pretrained_model_hid():
    source = TextEmbedder(dim=4, epochs=1).fit([*chatter(600, 8), *[SECRET] * 5])
    model = TextClassifier(pretrained=source).fit(["w1 hello", "w2 bye"], [0, 1])
    assert "zelda" in model.vectors and shown(model) & {"zelda", "hello", "w5"} == {"hello", "w5"}
    assert model.set_params(pretrained=None).fit(["a", "b"], [0, 1]).vectors.shareable is None
