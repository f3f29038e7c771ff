import logging
import pickle
import random

import numpy as np
import pytest
from corpora import sentences
from model_files import saved_bytes, take_apart
from numpy.testing import assert_allclose, assert_array_equal

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, load
from lexloom.models.bag.defaults import TextShape
from lexloom.models.embedder.defaults import for_corpus
from lexloom.models.embedder.steps import Shards
from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer

TOPICS = {
    "kitchen": ["baking", "baker", "bakery", "bread", "butter", "cheese", "flour", "oven", "dough"],
    "pitch": [
        "kicking",
        "kicker",
        "kickoff",
        "goal",
        "keeper",
        "referee",
        "penalty",
        "match",
        "league",
    ],
    "sky": ["raining", "rainy", "rainfall", "cloud", "thunder", "storm", "wind", "fog", "snow"],
}
TOPIC_OF = {word: topic for topic, words in TOPICS.items() for word in words}


def corpus(lines=600, seed=0):
    draw = random.Random(seed)
    topics = draw.choices(list(TOPICS), k=lines)
    return [" ".join(draw.choices([*TOPICS[topic], "the", "a"], k=8)) for topic in topics], topics


@pytest.fixture(scope="module")
def model():
    return TextEmbedder(dim=16).fit(corpus()[0])


@pytest.mark.parametrize("subwords", [True, False])
def test_words_that_are_used_together_are_neighbours(subwords):
    vectors = TextEmbedder(subwords=subwords).fit(corpus()[0]).vectors
    for word, topic in TOPIC_OF.items():
        assert {TOPIC_OF.get(near) for near, _ in vectors.most_similar(word, 3)} == {topic}


def test_the_loss_falls(model):
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]
    assert 0.5 < model.history_[-1]["accuracy"] <= 1


@pytest.mark.parametrize(("word", "topic"), [("Bakers", "kitchen"), ("kickng", "pitch")])
def test_an_unseen_word_gets_a_vector_from_its_subwords_also_after_saving(model, word, topic):
    vectors, loaded = model.vectors, load(saved_bytes(model)).vectors
    assert word not in vectors
    assert TOPIC_OF[vectors.words[(vectors.matrix @ vectors[word]).argmax()]] == topic
    assert_array_equal(loaded[word], vectors[word])
    assert_array_equal(loaded.matrix, vectors.matrix)
    assert load(saved_bytes(model, quantize=True)).vectors[word] @ vectors[word] > 0.99


@pytest.mark.parametrize("typed", ["braed", "Berad", "brread", "buter", "buttar", "cluod"])
def test_a_word_with_one_slip_lies_nearest_to_the_word_that_was_meant(model, typed):
    meant = {"b": "butter" if "t" in typed else "bread", "c": "cloud"}[typed[0].lower()]
    assert model.vectors.most_similar(typed, 1)[0][0] == meant


@pytest.mark.parametrize("options", [{"dim": 1}, {"max_vocab": 2}, {"min_count": 400}], ids=str)
def test_options_that_leave_nothing_to_learn_are_refused(options):
    with pytest.raises(LexloomError, match=min(options)):
        TextEmbedder(**options).fit(corpus()[0])


def test_a_word_with_no_known_subword_has_no_vector(model):
    with pytest.raises(LexloomError, match="not in the vocabulary"):
        model.vectors["qqzzxx"]
    with pytest.raises(LexloomError, match="not in the vocabulary"):
        TextEmbedder(subwords=False, epochs=1).fit(corpus()[0]).vectors["bakers"]


def test_the_file_holds_only_subwords_that_were_seen(model):
    columns = take_apart(saved_bytes(model))[0]["packed"]["subwords"]["shape"][1]
    seen = {f" {w} "[at : at + n] for w in model.vectors for n in (3, 4, 5) for at in range(len(w))}
    assert 0 < columns == model.info()["subwords"] < len(seen)


def test_texts_on_one_topic_embed_alike_whatever_they_are_batched_with(model):
    texts, topics = corpus(3000, seed=1)
    rows = model.embed(texts)
    assert rows.dtype == np.float32 and rows.shape == (3000, 16)
    assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert_allclose(model.embed(texts[5:6]), rows[5:6], atol=1e-6)
    similarities = rows[:50] @ rows[50:].T
    assert [topics[50 + at] for at in similarities.argmax(axis=1)] == topics[:50]


def test_a_text_with_nothing_known_embeds_as_zeros(model):
    assert_array_equal(model.embed(["", " ", "qqzzxx", "下雨"]), np.zeros((4, 16)))
    punctuated = TextEmbedder(epochs=1).fit([f"{text}, ok?!" for text in corpus()[0]])
    assert not punctuated.embed(["Привет, как дела?", "!"]).any()
    assert model.embed([]).shape == (0, 16)
    assert model.known_words(["the bakers bread", ""]).tolist() == [2, 0]


def test_it_pickles_with_its_vectors(model):
    assert_array_equal(pickle.loads(pickle.dumps(model.vectors))["bakers"], model.vectors["bakers"])
    assert_array_equal(pickle.loads(pickle.dumps(model)).embed(["goal"]), model.embed(["goal"]))


@pytest.mark.parametrize("before", ["words", "lines"])
def test_the_result_does_not_depend_on_where_the_buffers_lie(before, monkeypatch):
    """Compiled loops take a scalar path between arrays that lie close together."""
    allocate = Shards.allocate

    def side_by_side(*arguments):
        work = allocate(*arguments)
        first, size = getattr(work, before), work.weights.size
        memory = np.zeros((1, first.size + size), np.int32)
        return work._replace(**{before: memory[:, :-size]}, weights=memory[:, -size:].view("f"))

    apart = saved_bytes(TextEmbedder(dim=8, epochs=3).fit(sentences(300)))
    monkeypatch.setattr(Shards, "allocate", side_by_side)
    assert saved_bytes(TextEmbedder(dim=8, epochs=3).fit(sentences(300))) == apart


def test_the_same_seed_and_threads_give_the_same_bytes():
    # Enough different words to be kept, and so to be shared among threads.
    draw = random.Random(0)
    texts = [" ".join(f"w{draw.randrange(9000)}" for _ in range(40)) for _ in range(4000)]

    def fit(**options):
        return saved_bytes(TextEmbedder(dim=8, epochs=2, **options).fit(texts))

    assert fit(threads=3) == fit(threads=3) != fit(threads=3, seed=1)


@pytest.mark.parametrize(
    "texts",
    [[], [""], ["hello world"], ["a b"] * 100, [f"word{n % 50}" for n in range(500)]],
    ids=["none", "empty", "two words", "two different words", "a list of words"],
)
def test_too_little_text_is_said_to_be_so(texts):
    with pytest.raises(LexloomError, match=r"too little|no text"):
        TextEmbedder().fit(texts)


def test_a_few_pages_train_with_a_word_of_warning(caplog):
    with caplog.at_level(logging.WARNING, "lexloom"):
        assert len(TextEmbedder().fit(corpus(10)[0]).vectors) > 10
    assert "80 words are too little text" in caplog.text


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["a b c"] * 20_000, {}),
        ([" ".join(corpus()[0])], {"window": 100}),
        (corpus()[0], {"max_vocab": 3}),
        (corpus()[0], {"dim": 2, "window": 1}),
        (["今天下雨了，我们在家看电影。", "明天天气很好，我们去公园。"] * 9, {}),
        (["영화가 정말 재미있다", "영화는 너무 재미없다", "배우가 연기를 잘한다"] * 9, {}),
    ],
    ids=["three words", "one line", "three kept", "narrow", "Chinese", "Korean"],
)
def test_odd_corpora_give_finite_vectors(texts, options):
    model = load(saved_bytes(TextEmbedder(**options).fit(texts)))
    assert np.isfinite(model.embed(texts[:3])).all()
    assert_allclose(np.linalg.norm(model.vectors.matrix, axis=1), 1, atol=0.01)


def test_it_is_a_transformer_for_scikit_learn():
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = clone(make_pipeline(TextEmbedder(dim=8), LogisticRegression())).fit(*corpus())
    assert pipeline.score(*corpus(100, seed=1)) == 1
    assert len(pipeline[:1].get_feature_names_out()) == 8
    assert TextEmbedder(dim=8).fit_transform(iter(corpus(50)[0])).shape == (50, 8)


def test_as_pretrained_its_subwords_stand_in_for_words_that_it_lacks(model):
    texts, options = (
        ["bakers", "kickers", "bakers kickers"] * 9,
        {"pretrained": model, "freeze": True},
    )
    words = LanguageModel(**options, epochs=1).fit(texts).vectors
    assert_allclose(words["bakers"], model.vectors["bakers"])
    classifier = TextClassifier(**options).fit(texts[:2] * 9, ["kitchen", "pitch"] * 9)
    assert classifier.predict(["flour and butter", "the referee"]).tolist() == ["kitchen", "pitch"]


def test_a_very_large_corpus_keeps_only_commoner_words():
    shape = TextShape.of(read_corpus(["one two"], Tokenizer("unicode", True), 1))
    counts = [for_corpus(shape, tokens).min_count for tokens in (10**7, 25 * 10**6, 10**8, 10**10)]
    assert counts == [5, 5, 10, 100]
