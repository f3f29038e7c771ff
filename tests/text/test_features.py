import random
from collections import Counter
from itertools import pairwise

import pytest
import text_reference
from corpora import SCALE, topics
from text_reference import odd_text

from lexloom.text import features as features_module
from lexloom.text.corpus import read_corpus
from lexloom.text.features import Features
from lexloom.text.selection import select_features
from lexloom.text.tokenizer import Tokenizer

TOKENIZER = Tokenizer("unicode", True)
PLAIN = {"ngrams": 2, "subword_lengths": (2, 4), "min_count": 1, "max_words": None}
PLAIN |= {"max_rows": 10**6, "pooling": "weighted", "max_tokens": None}
VARIANTS = [
    {},
    {"ngrams": 1, "subword_lengths": (1, 0), "pooling": "sum"},
    {"ngrams": 4, "subword_lengths": (1, 3), "min_count": 3, "pooling": "mean"},
    {"max_words": 10, "max_tokens": 3},
    {"max_rows": 300},
]


def some_texts(seed):
    chance = random.Random(seed)
    odd = [odd_text(chance) for _ in range(100 * SCALE)]
    return [*topics(30, seed)[0], *odd, "very " * 600, "ab" * 600, "!" * 50]


def build(texts, options, threads=1):
    corpus = read_corpus(texts, TOKENIZER, threads, max_tokens=options["max_tokens"])
    limits = {name: options[name] for name in options.keys() - {"pooling", "max_tokens"}}
    chosen = select_features(corpus, **limits, threads=threads)
    return corpus, Features(TOKENIZER, *chosen, options["subword_lengths"][0], options)


def rows_of(features):
    """The row of each word, of each phrase and of each subword."""
    words = TOKENIZER.fold(features.vocabulary.words)
    phrases = [tuple(words[word] for word in row if word >= 0) for row in features.phrases]
    subwords = ["".join(chr(code) for code in row if code >= 0) for row in features.subwords]
    firsts = 0, len(words), features.first_subword
    return [
        {name: row for row, name in enumerate(names, first)}
        for names, first in zip((words, phrases, subwords), firsts, strict=True)
    ]


def contents(bags):
    rows = [sorted(bags.rows[start:stop].tolist()) for start, stop in pairwise(bags.offsets)]
    return list(zip(rows, bags.known_words.tolist(), bags.missing.tolist(), strict=True))


@pytest.mark.parametrize("min_count", [1, 3])
def test_every_feature_that_is_common_enough_gets_a_row(min_count):
    texts, totals = some_texts(0), [Counter(), Counter(), Counter()]
    for text in texts:
        found = text_reference.features(TOKENIZER.fold(TOKENIZER.split(text)), 3, (2, 4))
        for total, counts in zip(totals, found, strict=True):
            total.update(counts)
    _, features = build(texts, PLAIN | {"ngrams": 3, "min_count": min_count})
    for rows, total in zip(rows_of(features), totals, strict=True):
        assert rows.keys() == {name for name, count in total.items() if count >= min_count}
        assert [total[name] for name in rows] == sorted(map(total.get, rows), reverse=True)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_new_texts_get_the_rows_that_the_plain_rules_give(variant):
    options = PLAIN | variant
    _, features = build(some_texts(0), options)
    word_rows, phrase_rows, subword_rows = rows_of(features)
    lengths, expected = options["subword_lengths"], []
    for text in some_texts(1):
        tokens = TOKENIZER.fold(TOKENIZER.split(text))[: options["max_tokens"]]
        unknown = [token for token in tokens if token not in word_rows]
        phrases = text_reference.ngrams(tuple(tokens), 2, options["ngrams"])
        whole = [*map(word_rows.get, tokens), *map(phrase_rows.get, phrases)]
        pieces = list(
            map(subword_rows.get, text_reference.features(unknown, 1, lengths)[2].elements())
        )
        thinned = [row for row, n in Counter(whole).items() for _ in range(min(n.bit_length(), 8))]
        rows = [*(thinned if options["pooling"] == "weighted" else whole), *pieces]
        rows = sorted(row for row in rows if row is not None)
        expected.append((rows, len(tokens) - len(unknown), (whole + pieces).count(None)))
    assert contents(features.of_texts(some_texts(1))) == expected
    assert len(features) <= options["max_rows"]

    pieces, offsets = features.subwords_of(features.vocabulary.spellings)
    for word, (start, stop) in zip(word_rows, pairwise(offsets), strict=True):
        own = map(subword_rows.get, text_reference.ngrams(f" {word} ", *lengths))
        assert sorted(pieces[start:stop]) == sorted(row for row in own if row is not None)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_training_and_prediction_see_the_same_features_with_any_threads(variant, monkeypatch):
    monkeypatch.setattr(features_module, "_TASK_TOKENS", 100)
    texts, options = some_texts(0), PLAIN | variant
    _, alone = build(texts, options)
    corpus, features = build(texts, options, threads=3)
    assert rows_of(features) == rows_of(alone)
    assert contents(features.of_corpus(corpus, 3)) == contents(alone.of_texts(texts))


def test_rows_have_readable_names():
    _, features = build(["ab cd"], PLAIN | {"subword_lengths": (2, 2)})
    names = {features.name(row) for row in range(len(features))}
    assert names == {"ab", "cd", "ab cd", "a…", "…ab…", "…b", "c…", "…cd…", "…d"}
