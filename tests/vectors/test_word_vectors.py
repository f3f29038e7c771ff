import subprocess
import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors

import lexloom
from lexloom import LexloomError, WordVectors


@pytest.fixture
def vectors():
    matrix = np.random.default_rng(0).normal(size=(500, 12))
    return WordVectors([f"w{row}" for row in range(500)], matrix)


def as_gensim(vectors):
    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def assert_same_ranking(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


def test_it_behaves_as_a_table(vectors):
    assert (len(vectors), vectors.dim, vectors.matrix.dtype) == (500, 12, np.float32)
    assert "w3" in vectors and "x" not in vectors and None not in vectors
    assert list(vectors) == vectors.words
    assert np.array_equal(vectors["w3"], vectors.matrix[3])
    assert vectors.select(["w9", "w3", "W9"]).words == ["w9", "w3"]


@pytest.mark.parametrize("k", [1, 10, 499, 1000])
def test_neighbours_are_gensims(vectors, k):
    assert_same_ranking(
        vectors.most_similar("w7", k), as_gensim(vectors).most_similar("w7", topn=k)
    )


def test_analogies_and_similarities_are_gensims(vectors):
    keyed = as_gensim(vectors)
    expected = keyed.most_similar(positive=["w2", "w3"], negative=["w1"], topn=5)
    assert_same_ranking(vectors.analogy("w1", "w2", "w3"), expected)
    assert vectors.similarity("w1", "w2") == pytest.approx(keyed.similarity("w1", "w2"), abs=1e-6)


@pytest.mark.parametrize("metric", ["cosine", "distance"])
def test_the_table_of_neighbours_agrees_with_single_queries(vectors, metric, monkeypatch):
    monkeypatch.setattr("lexloom.vectors.word_vectors._BLOCK_SIZE", 7 * 500)
    vectors = WordVectors(vectors.words, vectors.matrix, metric=metric)
    rows, similarities = vectors.neighbours(4)
    for row in (0, 7, 499):
        found = [(vectors.words[r], s) for r, s in zip(rows[row], similarities[row], strict=True)]
        assert_same_ranking(found, vectors.most_similar(vectors.words[row], 4))


def test_distance_ranks_a_single_column():
    words = ["good", "fine", "superb", "bad", "nice"]
    vectors = WordVectors(words, [[2.1], [1], [9], [-2], [2.1]], metric="distance")
    ranked, scores = zip(*vectors.most_similar("good"), strict=True)
    assert ranked == ("nice", "fine", "bad", "superb")
    assert 1 == scores[0] > scores[1] > scores[2] > scores[3] > 0
    assert vectors.similarity("good", "bad") == vectors.similarity("bad", "good")


def test_equal_vectors_are_at_no_distance():
    row = np.random.default_rng(0).normal(size=77) * 1000
    assert WordVectors("ab", [row, row], metric="distance").similarity("a", "b") == 1


@pytest.mark.parametrize("metric", ["cosine", "distance"])
@pytest.mark.parametrize("odd", [0, 1e-44, 1e30])
def test_zero_tiny_and_huge_vectors_give_finite_output(metric, odd):
    vectors = WordVectors("abcd", [[odd, odd], [1, 0], [1, 1], [0, 1]], metric=metric)
    answers = vectors.most_similar("a") + vectors.most_similar("b") + vectors.analogy(*"abc")
    assert all(-1 <= score <= 1 for _, score in answers)


def test_ties_go_to_the_commoner_word():
    vectors = WordVectors(map(str, range(100)), np.ones((100, 1)))
    assert [word for word, _ in vectors.most_similar("1", 3)] == ["0", "2", "3"]


def test_a_lone_word_has_no_neighbours():
    assert WordVectors(["a"], [[1.0]]).most_similar("a") == []


def test_a_query_is_tried_as_typed_then_composed_then_in_lower_case():
    vectors = WordVectors(["caf\u00e9", "us", "US"], np.eye(3))
    assert [vectors.index(word) for word in ("cafe\u0301", "CAFE\u0301", "Us", "US")] == [
        0,
        0,
        1,
        2,
    ]


def test_an_unknown_word_gets_close_spellings():
    with pytest.raises(LexloomError, match=r"'yrok' is not in .* 'york'"):
        WordVectors(["new", "york"], np.eye(2)).most_similar("yrok")


@pytest.mark.parametrize(
    ("words", "matrix", "options", "message"),
    [
        (["a"], [1, 2], {}, "shape"),
        (["a", "b"], [[1]], {}, "shape"),
        (["a"], [["x"]], {}, "not a table of numbers"),
        (["a", "b"], [[1], [np.nan]], {}, "'b' holds NaN"),
        (["a", "a"], [[1], [2]], {}, "'a' is listed more than once"),
        (["a", None], [[1], [2]], {}, "Word 1 is None"),
        (["a"], [[1]], {"metric": "dot"}, "metric"),
        (["a"], [[1]], {"axes": ["only"]}, "needs 2 names"),
    ],
)
def test_a_bad_table_is_refused(words, matrix, options, message):
    with pytest.raises(LexloomError, match=message):
        WordVectors(words, matrix, **options)


@pytest.mark.parametrize("k", [0, -1, 1.5, None])
def test_a_bad_count_is_refused(vectors, k):
    with pytest.raises(LexloomError, match="k must be"):
        vectors.most_similar("w0", k)


def test_importing_it_loads_nothing_heavy():
    heavy = "{'numba', 'sklearn', 'matplotlib', 'scipy'}"
    code = f"import sys, lexloom.vectors, lexloom.viz; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_model_file_loads_as_its_vectors(tmp_path):
    model = lexloom.LanguageModel(seed=0, epochs=1).fit(["red apple", "blue sky"] * 20)
    model.save(tmp_path / "model")
    loaded = WordVectors.load(tmp_path / "model")
    assert loaded.words == model.vectors.words
    assert np.array_equal(loaded.matrix, model.vectors.matrix)
    assert WordVectors.load(tmp_path / "model", limit=2).words == loaded.words[:2]


def test_an_unseen_word_gets_the_vector_that_its_subwords_give():
    def unseen(words):
        return np.array([[len(word), 0] if "a" in word else [0, 0] for word in words], "f")

    vectors = WordVectors(["cat"], [[1, 2]], unseen=unseen)
    assert vectors.lookup(["xyz", "Cat", "cats"]).tolist() == [[0, 0], [1, 2], [4, 0]]
    assert vectors["cats"].tolist() == [4, 0] and "cats" not in vectors
    with pytest.raises(LexloomError, match="not in the vocabulary"):
        vectors["xyz"]


def test_every_query_takes_an_unseen_word():
    def unseen(words):
        return np.array([[1, 0.1] if word == "catt" else [0, 0] for word in words], "f")

    vectors = WordVectors(["cat", "dog", "cats"], [[1, 0], [0, 1], [1, 1]], unseen=unseen)
    assert vectors.most_similar("catt", 1)[0][0] == "cat"
    assert vectors.analogy("dog", "cats", "catt", 1)[0][0] == "cat"
    assert vectors.similarity("catt", "cat") == pytest.approx(0.995, abs=1e-3)
    assert vectors.select(["catt", "DOG"]).words == ["catt", "dog"]
    assert vectors.select(["dog"])["catt"][0] == 1
    with pytest.raises(LexloomError, match="'zzz' is not in"):
        vectors.most_similar("zzz")


def test_queries_of_vectors_and_of_several_words_are_gensims(vectors):
    keyed, query = as_gensim(vectors), vectors["w1"] + vectors["w2"]
    for form in (query, query.tolist(), query.astype(float), query[None]):
        assert_same_ranking(vectors.most_similar(form, k=5), keyed.most_similar(query, topn=5))
    for terms in (
        {"positive": ["w1", "w2", "w3"], "negative": ["w4"]},
        {"positive": "w1", "negative": "w2"},
        {"negative": ["w4"]},
    ):
        assert_same_ranking(vectors.most_similar(**terms), keyed.most_similar(**terms))
    assert vectors.most_similar(["w1", "w2"]) == vectors.most_similar("w1", positive=["w2"])


@pytest.mark.parametrize(
    ("query", "message"),
    [(None, "needs a word"), ([1, 2], "12 numbers"), (3, "12 numbers"), ([np.nan] * 12, "NaN")],
)
def test_a_bad_query_is_refused(vectors, query, message):
    with pytest.raises(LexloomError, match=message):
        vectors.most_similar(query)


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_a_single_column_is_never_compared_by_cosine(tmp_path, format):
    vectors = WordVectors(["good", "superb", "fine", "bad"], [[2], [9], [1], [-2]], metric="cosine")
    vectors.save(tmp_path / "out", format)
    for table in (vectors, WordVectors.load(tmp_path / "out")):
        assert table.most_similar("good", 2) == [("fine", 0.5), ("bad", pytest.approx(0.2))]
        assert table.most_similar(positive=["good", "bad"], k=1) == [("fine", 0.5)]


def test_what_is_not_a_path_is_refused(vectors):
    for call in (WordVectors.load, vectors.save):
        with pytest.raises(LexloomError, match="must be a path"):
            call(None)
