import random
from pydoc_data.topics import topics

import pytest
from corpora import sentences

from lexloom import LanguageModel

PARAGRAPH = " ".join(topics["debugger"].split()[:150])


def flaws_of(model, texts):
    flaws = model.fluency(texts).flaws
    return [[reason for reason in flaws if flaws[reason][at]] for at in range(len(texts))]


@pytest.mark.parametrize("text", ["", " \n", "!" * 80, "?", "12 345.6", "--- *** ---", "😀😀"])
def test_text_with_no_letters_is_flawed(grammar_model, text):
    assert flaws_of(grammar_model, [text]) == [["no letters"]]


@pytest.mark.parametrize(
    "text",
    [
        "blah " * 30,
        "blah blah blah",
        "<br />" * 20,
        "he may see two boats . " * 3,
        "he may see two boats .\n" * 10,
        "he may see two boats " + "!" * 40,
        "好吃" * 10,
        " ".join(f"buy cheap pills {number} now" for number in range(20)),
        " ".join(random.Random(0).choices(["good", "bad", "film"], k=100)),
        f"{PARAGRAPH} " * 3,
    ],
    ids=lambda text: text[:20],
)
def test_text_that_mostly_repeats_itself_is_flawed(grammar_model, text):
    assert flaws_of(grammar_model, [text]) == [["repetition"]]


@pytest.mark.parametrize(
    "text", ["<br />", "<br /><br />", '<p class="a">&nbsp;</p>', "! ? . , ! ! ? ? , . - ( ) a"]
)
def test_markup_and_nearly_all_symbols_are_flawed(grammar_model, text):
    assert flaws_of(grammar_model, [text]) == [["symbols or markup"]]


def test_ordinary_text_has_no_flaw_whatever_its_length_or_its_neighbours(grammar_model):
    short = [
        "<b>Good</b> film",
        "Wow!!!",
        "a < b",
        "R&D",
        "No.",
        "it is what it is",
        "very very good",
        "Great film!!!",
        "Привет",
        "下雨了",
    ]
    long = " ".join(word for word in topics["specialnames"].split() if word.isalpha())
    texts = [*short, PARAGRAPH, PARAGRAPH, long, *sentences(1) * 20]
    assert flaws_of(grammar_model, texts) == [[]] * len(texts)


def test_text_that_a_model_of_windows_mostly_passes_over_is_flawed():
    model = LanguageModel(epochs=1).fit_windows([[0], [1]], [1, 2], ["a", "b", "."])
    assert flaws_of(model, ["как твои дела .", "a b q ."]) == [["unknown words"], []]
