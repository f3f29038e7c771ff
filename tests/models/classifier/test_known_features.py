"""A text with no evidence passes no threshold, however skewed the labels are."""

import pytest

from lexloom import TextClassifier

TEXTS = ["fine, thanks! 10 👍"] * 98 + ["broken? மோசமான 최악이다"] * 2
LABELS = ["good"] * 98 + ["bad"] * 2


@pytest.fixture(scope="module", params=[False, True], ids=["one label", "multi-label"])
def model(request):
    return TextClassifier().fit(TEXTS, [[label] for label in LABELS] if request.param else LABELS)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " ",
        "?",
        "10 ?",
        "!!! ,",
        "Привет, как дела?",
        "Привет 10",
        "Привет 👍",
        "下雨了!",
        "qwerthy",
    ],
)
def test_punctuation_and_what_every_language_shares_are_no_evidence(model, text):
    assert model.predict([text, "fine"], threshold=0.01)[0] in (None, [])


@pytest.mark.parametrize(
    "text", ["fine", "thankful", "மோசம்", "최고였던것같아요", "👍!", "Привет thanks"]
)
def test_words_subwords_and_lone_emoji_are_evidence(model, text):
    assert model.predict([text], threshold=0.01)[0] not in (None, [])


def test_numbers_are_evidence_to_a_model_of_numbers():
    model = TextClassifier().fit(["17 204 9", "31 560"], ["a", "b"])
    assert model.predict(["204", "?"], threshold=0.01).tolist() == ["a", None]
