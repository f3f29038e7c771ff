import pickle

import pytest

from lexloom import LexloomError, TextClassifier
from lexloom.models.classifier import defaults


@pytest.mark.parametrize("widest", [512, 2], ids=["full", "sparse"])
def test_neighbours_speak_for_the_same_labels_whatever_their_letters(widest, monkeypatch):
    monkeypatch.setattr(defaults, "WIDEST_EVIDENCE", widest)
    rhymes = [letter + "ardening" for letter in "bcfghlmpwy"]
    others = ["one", "two", "six", "ten", "red", "sky", "cup", "fox", "jam", "pub"]
    texts = [f"{rhyme} {other}" for rhyme, other in zip(rhymes, others, strict=True)]
    vectors = TextClassifier(threads=1).fit(texts * 9, others * 9).vectors
    for rhyme, other in zip(rhymes, others, strict=True):
        assert vectors.similarity(rhyme, other) > 0.99


def test_a_phrase_that_the_model_learned_has_a_vector():
    model = TextClassifier(threads=1).fit(
        ["很难吃", "很好吃", "不难"] * 9, ["no", "yes", "yes"] * 9
    )
    vectors = pickle.loads(pickle.dumps(model.vectors))
    assert vectors["难吃"] < 0 < vectors["好吃"] and "难吃" not in vectors
    with pytest.raises(LexloomError, match="not in the vocabulary"):
        vectors["难吃不"]


def test_its_vectors_can_start_a_model_that_has_the_same_words():
    data = ["red apple", "blue sky"] * 9, ["fruit", "weather"] * 9
    model = TextClassifier(pretrained=TextClassifier().fit(*data)).fit(*data)
    assert model.predict(["apple"]).tolist() == ["fruit"]
