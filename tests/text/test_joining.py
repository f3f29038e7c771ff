import pytest

from lexloom.text.joining import join_tokens
from lexloom.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    "text",
    [
        "well, he is here. is he? yes!",
        "it costs $5 (about 10%); see: [one]",
        'she said "go home" and left.',
        "she said 'go home' and left.",
        "the dogs' bowls don't match",
        "a well-known and/or plain thing...",
        "¿qué? «oui»",
        "这个很好，那个很差。",
        "यह अच्छा है।",
    ],
)
def test_tokens_join_as_people_write_them(text):
    assert join_tokens("", Tokenizer("unicode", True).split(text)) == text


@pytest.mark.parametrize(
    ("prompt", "tokens", "text"),
    [
        ("He  IS", ["here", "."], "He  IS here."),
        ("he is ", ["here"], "he is here"),
        ("he is", [], "he is"),
        ('he said "go', ["home", '"', "again"], 'he said "go home" again'),
        ("he", ["does", "n't", "know", "it", "'s", "late"], "he doesn't know it's late"),
        ("it", ["'", "s", "late"], "it's late"),
    ],
)
def test_a_prompt_stays_as_it_was_typed(prompt, tokens, text):
    assert join_tokens(prompt, tokens) == text
