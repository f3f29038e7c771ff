"""A word in capitals is the same word, and is still shown as people spell it."""

import numpy as np
import pytest

from lexloom import LanguageModel, TextClassifier, WordVectors
from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer

CAPITALS = {
    "kırık": "KIRIK",
    "iyi": "İYİ",
    "ışık": "Işık",
    "straße": "STRASSE",
    "groß": "GROẞ",
    "οδός": "ΟΔΟΣ",
    "μάιος": "ΜΑΪΟΣ",
    "ταΐζω": "ταΐζω".upper(),
    "ᾠδή": "ΩΙΔΗ",
    "ქალი": "ᲥᲐᲚᲘ",
    "ᏣᎳᎩ": "ꮳꮃꭹ",
    "արև": "ԱՐԵՎ",
    "բարև": "ԲԱՐԵՒ",
    "ёлка": "ЁЛКА",
    "d'ßa": "D'SSA",
    "❤\ufe0f": "❤",
}
WORDS = list(CAPITALS)


def folded(tokenizer, texts):
    return tokenizer.split_all(texts)[0].words()


@pytest.mark.parametrize("name", ["unicode", "whitespace"])
def test_every_cased_letter_reads_the_same_in_each_case(name):
    tokenizer = Tokenizer(name, True)
    words = [f"{c}x{c}" for c in map(chr, range(0x1F000)) if c.isalpha() and c.upper() != c.lower()]
    words = [word for word in words if word[0] not in "ɤƛꟓꟕ"]  # Their capitals are too new.
    for case in (str.upper, str.lower, str.title, str.casefold):
        assert folded(tokenizer, list(map(case, words))) == folded(tokenizer, words)


def test_accents_that_capitals_keep_still_tell_words_apart():
    words = ["schon", "schön", "cote", "côté", "все", "всё", "и", "й", "ու", "ով"]
    assert folded(Tokenizer("unicode", True), words) == words


def test_nothing_folds_where_case_is_kept():
    words = ["kır", "kir", "Maße", "Masse", "πότε", "ποτέ"]
    assert folded(Tokenizer("unicode", False), words) == words


def test_a_corpus_counts_spellings_together_and_keeps_the_commonest():
    corpus = read_corpus(["STRASSE ΟΔΟΣ a a", "straße Straße"], Tokenizer("unicode", True), 1)
    assert (corpus.words, corpus.counts.tolist()) == (["straße", "a", "οδος"], [3, 2, 1])
    assert corpus.ids.tolist() == [0, 2, 1, 1, 0, 0]


@pytest.mark.parametrize("trained_on", [WORDS, list(CAPITALS.values())])
def test_a_classifier_answers_alike_in_either_case(trained_on):
    model = TextClassifier(threads=1).fit(trained_on * 5, WORDS * 5)
    assert model.predict(WORDS).tolist() == model.predict(CAPITALS.values()).tolist() == WORDS
    assert np.array_equal(*model.predict_proba(["kırıklar οδόςς", "KIRIKLAR ΟΔΟΣΣ"]))


def test_a_language_model_writes_words_as_its_text_did():
    line, capitals = " ".join(WORDS), " ".join(CAPITALS.values())
    model = LanguageModel(epochs=30, threads=1).fit([line] * 50 + [capitals] * 10)
    assert model.generate("KIRIK", temperature=0) == line.replace("kırık", "KIRIK")
    assert model.tokenize(capitals) == model.vectors.words == WORDS
    assert model.tokenize("ΝΈΟΣ Fuß ☀\ufe0f") == ["νεος", "fuss", "☀\ufe0f"]
    assert model.suggest("", prefix="STRASS")[0][0] == "straße"


def test_word_vectors_find_a_word_as_the_tokenizer_would():
    vectors = WordVectors([*WORDS, "kirik"], np.eye(len(WORDS) + 1))
    assert list(map(vectors.index, CAPITALS.values())) == [len(WORDS), *range(1, len(WORDS))]
    assert vectors.select(WORDS).index("KIRIK") == 0
    assert "straße" in WordVectors(["strasse"], [[1]])
