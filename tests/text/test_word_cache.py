import random

import numpy as np
import pytest
import text_reference
from corpora import SCALE
from text_reference import odd_text

from lexloom.runtime.kernel import kernel
from lexloom.text.encoding import encode_all
from lexloom.text.tokenizer import Tokenizer
from lexloom.text.vocabulary import Vocabulary
from lexloom.text.word_cache import WordFinder, Words, find_words

TOKENIZERS = [
    Tokenizer("unicode", True),
    Tokenizer("unicode", False),
    Tokenizer("unicode", True, version=1),
    Tokenizer("whitespace", True),
]
# Whatever a cut beside it could change: joined points, marks, <unk>, and bytes that are ignored.
JOINED = ["3.14", "1,5", "a.5", "don't", "<unk>", "<UNK>", "k>", "<u", "!\u0301", "!\0\u0301"]
JOINED += ["#\ufe0f\u20e3", "a\0", "a\x7f.", "é,é", "a\nb", "a  b", "x" * 16, "x" * 17, "👩‍💻!"]


@kernel
def find(finder, data, start, stop, room):
    return find_words(finder, data, start, stop, room)


def check(tokenizer, texts, cached=True):
    """Two words in three are known. The second pass finds those in the cache."""
    rules = tokenizer.name, tokenizer.lowercase, tokenizer.version
    expected = [tokenizer.fold(text_reference.split(text, *rules)) for text in texts]
    words = sorted({word for text in expected for word in text})
    known = [word for at, word in enumerate(words) if at % 3]
    finder, (data, bounds) = WordFinder.of(Vocabulary(known, tokenizer)), encode_all(texts)
    room = Words.room_for(int(np.diff(bounds).max()), cached)
    characters, starts, _ = room.tokens

    def spell(word):
        if (at := word - len(known)) < 0:
            return known[word]
        spelled = "".join(map(chr, characters[starts[at] + 1 : starts[at + 1]]))
        assert spelled in unknown
        return spelled

    unknown = set(words[::3])
    for _ in range(2):
        for at, tokens in enumerate(expected):
            count = find(finder, data, bounds[at], bounds[at + 1], room)
            assert list(map(spell, room.ids[:count])) == tokens, texts[at]
    return finder


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=repr)
def test_words_are_as_the_plain_rules_say_at_every_place_in_a_block(tokenizer):
    chance = random.Random(0)
    odd = [odd_text(chance) for _ in range(20 * SCALE)]
    filler = "to be, or not (said he). " * 6
    texts = [
        filler[:place] + middle + end
        for middle in JOINED + odd
        for place in range(131)
        for end in ("", " so")
    ]
    assert check(tokenizer, texts).cache.any()


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=repr)
def test_any_two_ascii_characters_are_cut_only_where_the_plain_rules_cut(tokenizer):
    characters = list(map(chr, range(128)))
    texts = [
        " ".join(f"{side}{first}{second}{side}" for second in characters for side in "a1\u0301")
        for first in characters
    ]
    check(tokenizer, texts)


def test_without_room_for_pieces_every_text_goes_to_the_tokenizer():
    assert not check(TOKENIZERS[0], [*JOINED, "a b " * 50], cached=False).cache.any()


def test_words_that_differ_in_one_byte_do_not_take_each_others_place():
    word = "abcdefghijklmnopqr"
    words = [
        word[:at] + letter + word[at + 1 : size]
        for size in range(1, len(word))
        for at in range(size)
        for letter in "stuvwxyz"
    ]
    check(TOKENIZERS[0], [" ".join(words), "", " " * 64])
