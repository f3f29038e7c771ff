import random
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from corpora import rated, topics
from model_files import saved_bytes, take_apart

from lexloom import LanguageModel, TextClassifier, TextEmbedder, TextRegressor
from lexloom.text import corpus as corpus_module
from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer
from lexloom.training import run

TOKENIZER, FORGOTTEN = Tokenizer("unicode", True), "\ufffd"
PLAIN, LABELS = topics(600)
_chance = random.Random(0)
RARE = ["".join(_chance.choices("jkqxz", k=12)) for _ in PLAIN]
TEXTS = [f"{text} dear {word}" for text, word in zip(PLAIN, RARE, strict=True)]


@pytest.fixture(autouse=True)
def few_words(monkeypatch):
    monkeypatch.setattr(corpus_module, "_BATCH_CHARACTERS", 500)
    monkeypatch.setattr(run, "MOST_WORDS", 150)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("line_end", [False, True])
def test_common_words_keep_their_counts_and_places(threads, line_end):
    corpus = read_corpus(iter(TEXTS), TOKENIZER, threads, line_end=line_end, most_words=150)
    tokens = [*chain.from_iterable(text.split() + [None] * line_end for text in TEXTS)]
    *kept, last = corpus.words
    assert last == FORGOTTEN and len(kept) < 170
    assert set(tokens) - set(kept) <= {*RARE, None}
    assert corpus.counts.tolist() == [*map(Counter(tokens).get, kept), 0]
    expected = [word if word in {*kept, None} else FORGOTTEN for word in tokens]
    assert [[*corpus.words, None][word] for word in corpus.ids] == expected


def test_words_are_pruned_twice_with_only_empty_texts_between():
    words = [word for at, word in enumerate(RARE[:100]) for _ in range(at + 1)]
    corpus = read_corpus([" ".join(words), *[""] * 50], TOKENIZER, 1, most_words=20)
    expected = [word if word in corpus.words else FORGOTTEN for word in words]
    assert [corpus.words[word] for word in corpus.ids] == expected


@pytest.mark.parametrize("min_count", [1, 2])
@pytest.mark.parametrize(
    ("kind", "options", "targets"),
    [
        (TextClassifier, {"ngrams": 2}, [LABELS]),
        (TextRegressor, {"ngrams": 2}, [rated(600)[1]]),
        (TextEmbedder, {"dim": 8, "phrases": True}, []),
        (LanguageModel, {"dim": 8, "hidden": 16, "batch_size": 16}, []),  # One shard.
    ],
)
def test_forgotten_words_reach_no_model(kind, options, targets, min_count):
    texts = [" ".join(RARE[:99] + ["rain"] * 900), *TEXTS[1:]]  # The first is cut short.
    one, other = (
        kind(**options, min_count=min_count, epochs=2, threads=threads).fit(texts, *targets)
        for threads in (1, 2)
    )
    words = set(one.vectors.words)
    assert {"dear", "bread"} <= words and words.isdisjoint(RARE[100:400])
    assert FORGOTTEN not in "".join(words)
    np.testing.assert_equal(*(take_apart(saved_bytes(model))[1] for model in (one, other)))
