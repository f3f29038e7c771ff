"""Saved models depend on these rules: a change to a pinned value needs a new tokenizer version."""

import dataclasses
import hashlib
import random
import unicodedata

import numpy as np
import pytest
import text_reference
from corpora import SCALE
from text_reference import odd_text

from lexloom.text.tokenizer import Tokenizer
from lexloom.text.vocabulary import Vocabulary

UNICODE = Tokenizer("unicode", True)
ALL = [
    Tokenizer(name, lower, version)
    for version in (1, 2)
    for name in ("unicode", "whitespace")
    for lower in (True, False)
]
ONE_CHARACTER = [
    *(
        "👩\u200d🔬",
        "👩🏽\u200d🔬",
        "👨\u200d👩\u200d👧\u200d👦",
        "🏳\ufe0f\u200d🌈",
        "🤷\u200d♀\ufe0f",
    ),
    *("🇫🇷", "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", "❤\ufe0f"),
    *("1\ufe0f\u20e3", "7\u20e3", "#\ufe0f\u20e3", "ℹ\ufe0f", "葛\U000e0100", "ｶﾞ", "น้ำ", "ក្ស"),
]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", ""),
        (" \t\r\n\0\x85\xa0\u2028\u3000", ""),
        ("Hello, World!", "hello , world !"),
        ("red\napple", "red apple"),
        ("don't Don’t dogs' 'tis rock'n'roll", "don't don't dogs ' ' tis rock'n'roll"),
        ("3.14 1,000.5 v2.0 3. .5 a.b 1,a", "3.14 1,000.5 v2.0 3 . . 5 a . b 1 , a"),
        ("well-known snake_case a/b", "well - known snake_case a / b"),
        ("wait... $5 50%", "wait . . . $ 5 50 %"),
        ("café cafe\u0301 CAFE\u0301", "café café café"),
        ("İstanbul STRAßE ΣΟΦΟΣ Привет", "istanbul straße σοφοσ привет"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("مَرْحَبًا، می\u200cروم", "مَرْحَبًا ، می\u200cروم"),
        ("这个很好。iPhone手机", "这 个 很 好 。 iphone 手 机"),
        ("カメラです か\u3099", "カ メ ラ で す が"),
        ("กินข้าว ๑๒", "กิ น ข้ า ว ๑๒"),
        ("한국어 \u1112\u1161\u11ab", "한국어 한"),
        ("ＡＢｃ１２", "abc12"),
        ("ok👍🏽😀 ❤\ufe0f", "ok 👍🏽 😀 ❤\ufe0f"),
        ("\ufeffsoft\xadware zero\u200bwidth", "software zero width"),
        ("half\ud83dpair", "halfpair"),
        (" \u0301a", "\u0301a"),
        ("a<unk>b <UNK> <unk <b> </s>", "a <unk> b <unk> < unk < b > < / s >"),
        ("a\ufe0f\U000e0067b \ufe0f 👩\u200d! 猫\u200d猫", "ab 👩\u200d ! 猫\u200d 猫"),
        ("🇫🇷🇩 \u1112\u119e\u11ab\u1100\u1161", "🇫🇷 🇩 \u1112\u119e\u11ab가"),
        ("<unk\x1e", "< unk"),
    ],
    ids=ascii,
)
def test_raw_text_splits_as_pinned(text, tokens):
    assert UNICODE.split(text) == tokens.split()


@pytest.mark.parametrize("character", ONE_CHARACTER, ids=ascii)
def test_one_visible_character_is_one_whole_token(character):
    text = f"a{character}{character}2 3{character}"
    assert UNICODE.split(text) == ["a", character, character, "2", "3", character]


def test_version_1_splits_as_it_always_did():
    old, text = Tokenizer("unicode", True, 1), "KIRIK kırık ß 👩\u200d🔬🇫🇷❤\ufe0f"
    tokens = ["kirik", "kırık", "ß", "👩\u200d", "🔬", "🇫", "🇷", "❤"]
    assert old.split(text) == old.split_all([text])[0].words() == old.fold(tokens) == tokens


def test_case_is_kept_on_request():
    assert Tokenizer("unicode", False).split("Don’t Ａb É") == ["Don't", "Ab", "É"]


def test_the_whitespace_tokenizer_splits_at_spaces_alone():
    text = "Mr. <unk>\tdon’t\xa0这个 Ａ,b\ncafe\u0301"
    tokens = ["Mr.", "<unk>", "don’t", "这个", "Ａ,b", "café"]
    assert Tokenizer("whitespace", False).split(text) == tokens
    assert Tokenizer("whitespace", True).split(text) == [token.lower() for token in tokens]


@pytest.mark.parametrize(("version", "digest"), [(1, "18f27d6c3c03424d"), (2, "0d9cfd0e0b8831ad")])
def test_the_character_tables_are_pinned(version, digest):
    tables = (one.table.astype("<i4").tobytes() for one in ALL if one.version == version)
    assert hashlib.sha256(b"".join(tables)).hexdigest()[:16] == digest


@pytest.mark.parametrize("tokenizer", ALL, ids=repr)
def test_any_text_splits_as_the_plain_rules_say_alone_or_in_a_batch(tokenizer):
    chance = random.Random(0)
    texts = [odd_text(chance) for _ in range(1500 * SCALE)]
    tokens, offsets = tokenizer.split_all(texts)
    words = tokens.words()
    for text, start, stop in zip(texts, offsets, offsets[1:], strict=False):
        expected = text_reference.split(text, *dataclasses.astuple(tokenizer))
        assert tokenizer.split(text) == expected, ascii(text)
        assert words[start:stop] == tokenizer.fold(expected), ascii(text)

    vocabulary = Vocabulary(sorted(set(words))[::2], tokenizer)
    numbers = {word: number for number, word in enumerate(vocabulary.words)}
    assert vocabulary.ids(tokens).tolist() == [numbers.get(word, -1) for word in words]


def test_no_texts_have_no_words_whatever_memory_held():
    np.full(6, 2**40)  # It is freed, for the next array of its size to find.
    tokens, _ = UNICODE.split_all([])
    assert (tokens.starts[0], tokens.words()) == (0, [])


def test_composed_and_decomposed_text_split_alike():
    chance = random.Random(1)
    for text in (odd_text(chance) for _ in range(500 * SCALE)):
        assert UNICODE.split(unicodedata.normalize("NFD", text)) == UNICODE.split(text)


@pytest.mark.parametrize("unit", ["!", "'", "<", "a ", "<unk>", "猫", "ß ", "🇫🇷", "1\u20e3"])
def test_a_text_of_nothing_but_tokens_fits_its_buffers(unit):
    assert UNICODE.split(unit * 5000) == [unit.strip()] * 5000
