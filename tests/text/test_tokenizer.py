"""Saved models depend on these rules: a change to a pinned value needs a new format version."""

import hashlib
import random
import unicodedata

import pytest
import text_reference
from corpora import SCALE
from text_reference import odd_text

from lexloom.text.tokenizer import Tokenizer
from lexloom.text.vocabulary import Vocabulary

UNICODE = Tokenizer("unicode", True)
ALL = [Tokenizer(name, lower) for name in ("unicode", "whitespace") for lower in (True, False)]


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
        ("ok👍🏽😀 ❤\ufe0f", "ok 👍🏽 😀 ❤"),
        ("\ufeffsoft\xadware zero\u200bwidth", "software zero width"),
        ("half\ud83dpair", "halfpair"),
        (" \u0301a", "\u0301a"),
        ("a<unk>b <UNK> <unk <b> </s>", "a <unk> b <unk> < unk < b > < / s >"),
        ("<unk\x1e", "< unk"),
    ],
    ids=ascii,
)
def test_raw_text_splits_as_pinned(text, tokens):
    assert UNICODE.split(text) == tokens.split()


def test_case_is_kept_on_request():
    assert Tokenizer("unicode", False).split("Don’t Ａb É") == ["Don't", "Ab", "É"]


def test_the_whitespace_tokenizer_splits_at_spaces_alone():
    text = "Mr. <unk>\tdon’t\xa0这个 Ａ,b\ncafe\u0301"
    tokens = ["Mr.", "<unk>", "don’t", "这个", "Ａ,b", "café"]
    assert Tokenizer("whitespace", False).split(text) == tokens
    assert Tokenizer("whitespace", True).split(text) == [token.lower() for token in tokens]


def test_the_character_tables_are_pinned():
    digest = hashlib.sha256(b"".join(one.table.astype("<i4").tobytes() for one in ALL))
    assert digest.hexdigest()[:16] == "18f27d6c3c03424d"


@pytest.mark.parametrize("tokenizer", ALL, ids=repr)
def test_any_text_splits_as_the_plain_rules_say_alone_or_in_a_batch(tokenizer):
    chance = random.Random(0)
    texts = [odd_text(chance) for _ in range(1500 * SCALE)]
    tokens, offsets = tokenizer.split_all(texts)
    words = tokens.words()
    for text, start, stop in zip(texts, offsets, offsets[1:], strict=False):
        expected = text_reference.split(text, tokenizer.name, tokenizer.lowercase)
        assert tokenizer.split(text) == words[start:stop] == expected, ascii(text)

    vocabulary = Vocabulary(sorted(set(words))[::2])
    numbers = {word: number for number, word in enumerate(vocabulary.words)}
    assert vocabulary.ids(tokens).tolist() == [numbers.get(word, -1) for word in words]


def test_composed_and_decomposed_text_split_alike():
    chance = random.Random(1)
    for text in (odd_text(chance) for _ in range(500 * SCALE)):
        assert UNICODE.split(unicodedata.normalize("NFD", text)) == UNICODE.split(text)


@pytest.mark.parametrize("unit", ["!", "'", "<", "a ", "<unk>", "猫"])
def test_a_text_of_nothing_but_tokens_fits_its_buffers(unit):
    assert UNICODE.split(unit * 5000) == [unit.strip()] * 5000
